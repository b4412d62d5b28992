apiVersion: v1
kind: ServiceAccount
metadata:
  name: scrubline
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scrubline
spec:
  # KEDA owns `replicas`.
  selector:
    matchLabels:
      app.kubernetes.io/name: scrubline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scrubline
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      serviceAccountName: scrubline
      # A service named scrubline would add SCRUBLINE_* variables of its own.
      enableServiceLinks: false
      # Clean-up takes up to 4 seconds after SCRUBLINE_GRACE_SECS.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scrubline
          image: scrubline
          args: [run, /etc/scrubline/pipeline.yaml, --listen, "0.0.0.0:9090"]
          env:
            - name: SCRUBLINE_KEY_FILE
              value: /run/scrubline/key
            - name: SCRUBLINE_GRACE_SECS
              value: "110"
            - name: SCRUBLINE_THREADS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
            - name: AWS_EC2_METADATA_DISABLED
              value: "true"
          envFrom:
            # Absent where the service account brings credentials.
            - secretRef:
                name: aws
                optional: true
          ports:
            - name: status
              containerPort: 9090
          startupProbe:
            httpGet: { path: /healthz, port: status }
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart does not cure an outage of the queue.
          livenessProbe:
            httpGet: { path: /healthz, port: status }
            periodSeconds: 20
            timeoutSeconds: 5
          # This holds up a rollout whose pods cannot reach their queue.
          readinessProbe:
            httpGet: { path: /readyz, port: status }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: pipeline, mountPath: /etc/scrubline, readOnly: true }
            - { name: key, mountPath: /run/scrubline, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: pipeline
          configMap:
            name: pipeline
        - name: key
          secret:
            secretName: key
            defaultMode: 0440
        - name: tmp
          emptyDir:
            sizeLimit: 20Gi
