# Set the image here, the queue in scaler.yaml, and replace pipeline.yaml. docs/on-prem.md has the
# two secrets to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: scrubline
resources:
  - namespace.yaml
  - deployment.yaml
  - scaler.yaml
images:
  - name: scrubline
    newName: example.com/scrubline
    newTag: 0.1.0
# Its name carries a hash of the files, so a change to them replaces the pods.
configMapGenerator:
  - name: pipeline
    files:
      - pipeline.yaml
