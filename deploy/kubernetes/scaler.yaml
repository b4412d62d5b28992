apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: scrubline
spec:
  scaleTargetRef:
    name: scrubline
  minReplicaCount: 0
  maxReplicaCount: 8
  pollingInterval: 15
  # The first is the wait before the last pod goes, the second before any other does.
  cooldownPeriod: 600
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: aws-sqs-queue
      authenticationRef:
        name: aws
      metadata:
        queueURL: https://sqs.us-east-1.amazonaws.com/111122223333/scrubline-inbound
        awsRegion: us-east-1
        # Messages for each pod.
        queueLength: "100"
        # Otherwise the last pod would be stopped in the middle of a long object.
        scaleOnInFlight: "true"
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: aws
spec:
  secretTargetRef:
    - { parameter: awsAccessKeyID, name: aws, key: AWS_ACCESS_KEY_ID }
    - { parameter: awsSecretAccessKey, name: aws, key: AWS_SECRET_ACCESS_KEY }
