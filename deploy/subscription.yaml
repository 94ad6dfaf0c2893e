# /etc/shellgate/subscription.yaml binds every daemon, `shellgate check` and the agent hook on the machine.
version: 1

url: https://policy.example.com/shellgate/bundle.json
keys:
  - ed25519:REPLACE-WITH-THE-LINE-FROM-shellgate-policy-keygen
poll: 5m
# Counted from the signing, so sign the policy again on a schedule: daily, for this value.
max_age: 7d
