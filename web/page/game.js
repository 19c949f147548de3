document.getElementById("status").textContent = "This build has no game.";
