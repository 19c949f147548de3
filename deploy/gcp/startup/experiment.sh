# shellcheck shell=bash disable=SC2154 # Follows common.sh.
# A server or a generator in an experiment: nodestrike-bench, Godot, and a way in for the VM that leads.

user=nodestrike-bench
home=/opt/nodestrike-bench

# NodeStrike and the plain ENet server both ask for this much.
sysctl --quiet --ignore net.core.rmem_max=4194304 net.core.wmem_max=4194304
# They would take a core in the middle of a measurement.
systemctl mask --quiet --now apt-daily.timer apt-daily-upgrade.timer

id "$user" &>/dev/null || useradd --system --password '*' --shell /bin/sh --home-dir "$home" "$user"
mkdir -p "$home"
tar --extract --file "$files/experiment.tar.gz" --directory "$home"
"$home/nodestrike-bench" --version
echo "$RESULTS_BUCKET" >"$home/results-bucket"

if [[ ! -e $home/godot-engine ]]; then
  engine=$(XDG_CACHE_HOME=/var/cache retry "$home/install-godot")
  ln --symbolic "$engine" "$home/godot-engine"
fi
chown --recursive "$user:" "$home"
chmod 755 "$home"
runuser --user "$user" -- env HOME="$home" "$home/godot-engine" --headless --version

# An sshd of its own leaves port 22 to OS Login. The experiment's one key proves both ends.
put nodestrike-bench-ssh /etc/nodestrike-bench/host_key 600 <"$home/key"
put nodestrike-bench-ssh /etc/nodestrike-bench/sshd_config <<END
Port $EXPERIMENT_SSH_PORT
HostKey /etc/nodestrike-bench/host_key
PidFile none
AllowUsers $user
AuthenticationMethods publickey
AuthorizedKeysFile $home/key.pub
DisableForwarding yes
END
put nodestrike-bench-ssh /etc/systemd/system/nodestrike-bench-ssh.service <<'END'
[Unit]
Description=Logins for the NodeStrike experiment
After=network.target

[Service]
Type=notify
ExecStartPre=mkdir -p /run/sshd
ExecStart=/usr/sbin/sshd -D -f /etc/nodestrike-bench/sshd_config
LimitNOFILE=1048576

[Install]
WantedBy=multi-user.target
END
echo "* $(<"$home/key.pub")" >"$home/known_hosts"
cat >"$home/ssh_config" <<END
Port $EXPERIMENT_SSH_PORT
IdentityFile $home/key
UserKnownHostsFile $home/known_hosts
HostKeyAlias experiment
BatchMode yes
ServerAliveInterval 15
END
run_unit nodestrike-bench-ssh
