# Lets Keyturn's users call a cluster. Pass it to kube-apiserver as --authentication-config.
# Change the address of Keyturn and the client id. See docs/guides/single-sign-on.md.
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt:
  - issuer:
      url: https://auth.example.com
      audiences: [CLIENT_ID]
    # The prefixes keep a group in Keyturn from passing for one of the cluster's own, such as system:masters.
    claimMappings:
      username: { claim: email, prefix: "keyturn:" }
      groups: { claim: groups, prefix: "keyturn:" }
      uid: { claim: sub }
