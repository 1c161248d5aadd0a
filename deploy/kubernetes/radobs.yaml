apiVersion: apps/v1
kind: Deployment
metadata:
  name: radobs
spec:
  replicas: 2
  # Replicas must have the same version and destinations, so old and new never run side by side.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: radobs}
  template:
    metadata:
      labels: {app: radobs}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 90
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: radobs}
      containers:
        - name: radobs
          image: radobs:0.1.0
          envFrom:
            - secretRef: {name: radobs}  # further RADOBS_* secrets, such as a destination's
          env:
            - {name: RADOBS_CONFIG, value: /etc/radobs/radobs.toml}
            - {name: RADOBS_THREADS, value: "2"}
            # Named, so that no pod starts without them, on a SQLite store or with a token of its own.
            - name: RADOBS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: radobs, key: RADOBS_DATABASE_URL}
            - name: RADOBS_API_TOKEN
              valueFrom:
                secretKeyRef: {name: radobs, key: RADOBS_API_TOKEN}
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /etc/dask-tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, value: /etc/dask-tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, value: /etc/dask-tls/tls.key}
          ports:
            - {name: http, containerPort: 8080}
            - {name: mllp, containerPort: 2575}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120  # a migration may take minutes
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/radobs, readOnly: true}
            - {name: keys, mountPath: /etc/radobs-keys, readOnly: true}
            - {name: dask-tls, mountPath: /etc/dask-tls, readOnly: true}
            - {name: data, mountPath: /var/lib/radobs}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: radobs}}
        - {name: keys, secret: {secretName: radobs-keys, optional: true}}
        - {name: dask-tls, secret: {secretName: dask-tls, optional: true}}
        - {name: data, emptyDir: {}}  # all that must last is in PostgreSQL
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: radobs
spec:
  selector: {app: radobs}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: mllp, port: 2575, targetPort: mllp}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: radobs
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: radobs}
