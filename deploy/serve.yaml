# /etc/shellgate/serve.yaml, for `shellgate serve --config`.
# Each key is a flag of `serve`, with _ for -. Relative paths start at this file's folder.
version: 1

workspace: [/srv/workspaces]
policy: sandboxed
socket: /run/shellgate/daemon.sock
state_dir: /var/lib/shellgate

# Callers on other machines. Without client_ca, first make a token with `shellgate token create`.
listen: 0.0.0.0:7443
tls_cert: tls/server.crt
tls_key: tls/server.key
# client_ca: tls/clients-ca.crt

audit_max_days: 365
audit_max_mib: 2048
# otlp_endpoint: https://collector.example.com:4318
metrics: 127.0.0.1:9464
