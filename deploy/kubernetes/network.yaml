# Nothing comes in but from the namespaces that you label. Nothing goes out but to this namespace, DNS and the
# addresses that you list.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector: {}
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - to:
        # Replace it with PostgreSQL, the destinations, the FHIR source and the identity provider.
        - ipBlock: {cidr: 192.0.2.0/24}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: radobs
spec:
  podSelector:
    matchLabels: {app: radobs}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {radobs-http: allowed}  # the TLS proxy's, and Prometheus's
      ports:
        - port: http
    - from:
        - namespaceSelector:
            matchLabels: {radobs-mllp: allowed}  # the interface engine's. For one outside the cluster, add an ipBlock
      ports:
        - port: mllp
