# docs/deploy.md says how to make the secrets, which are not in these files.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: radobs
resources:
  - namespace.yaml
  - radobs.yaml
  - network.yaml
  # For archive jobs on a GPU. Set `scheduler` in radobs.toml too.
  # - dask.yaml
configMapGenerator:
  - name: radobs
    files: [radobs.toml]
images:
  - name: radobs
    newName: radobs  # where you pushed it
