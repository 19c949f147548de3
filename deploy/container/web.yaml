# Added to compose.yaml, this lets browsers in at wss://WEB_DOMAIN. The certificate comes from Let's Encrypt, whose
# terms of service that accepts, and is kept in the server's volume.
#
#   echo WEB_DOMAIN=play.example.com >>.env
#   echo COMPOSE_FILE=compose.yaml:web.yaml >>.env
#   docker compose up --detach
services:
  server:
    environment:
      NODESTRIKE_WEB_DOMAIN: ${WEB_DOMAIN:?put WEB_DOMAIN=... in deploy/container/.env, with a name that leads to this machine}
      # Not every engine lets a container with no capability bind 443.
      NODESTRIKE_WEB_LISTEN: "8443"
    ports:
      # On every address, since the authority validates the name from the internet.
      - 443:8443
