apiVersion: apps/v1
kind: Deployment
metadata:
  name: detector-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      # The Service detector-console would otherwise set DETECTOR_CONSOLE_PORT, which is one of the settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: topics
          image: shill-detector
          args: [topics, --config=/etc/detector/settings/detector.yaml]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/detector/settings}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: worker
          image: shill-detector
          args: [run]
          env:
            - {name: DETECTOR_CONFIG, value: /etc/detector/settings/detector.yaml}
            - name: DETECTOR_HASH_KEY
              valueFrom:
                secretKeyRef: {name: detector, key: hash-key}
          ports:
            - {name: http, containerPort: 9310}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            # The limit leaves room for a snapshot on a slow disk. See docs/operations.md for sizing.
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/detector/settings}
            - {name: rules, mountPath: /etc/detector/rules}
            - {name: snapshots, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: detector-settings}}
        - {name: rules, configMap: {name: detector-rules}}
        - {name: snapshots, persistentVolumeClaim: {claimName: detector-snapshots}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: detector-snapshots
spec:
  # A partition's next owner reads the snapshots of its last.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: detector-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
---
# Its name resolves to every worker, which is how Prometheus finds them.
apiVersion: v1
kind: Service
metadata:
  name: detector
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: worker}
  ports:
    - {name: http, port: 9310, targetPort: http}
