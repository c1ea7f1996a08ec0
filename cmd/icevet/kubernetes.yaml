# The gate beside Lakekeeper. docs/gate.md says what to change.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: icevet-gate
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: icevet-gate
spec:
  replicas: 2
  selector:
    matchLabels: {app: icevet-gate}
  template:
    metadata:
      labels: {app: icevet-gate}
    spec:
      serviceAccountName: icevet-gate
      enableServiceLinks: false # the Service would otherwise add variables that start with ICEVET_
      terminationGracePeriodSeconds: 220 # the gate finishes the commits under way
      containers:
        - name: gate
          image: registry.example.com/icevet:0.3.0
          args: [gate, "--listen=:8181"]
          env:
            - {name: ICEVET_UPSTREAM, value: "http://lakekeeper:8181/catalog"}
            - {name: ICEVET_BUCKETS, value: "my-lake"}
            - {name: ICEVET_RESULTS_TOPIC, value: "projects/my-project/topics/icevet-results"}
            - {name: ICEVET_OBSERVE, value: "true"}
            - {name: GOMEMLIMIT, value: "800MiB"}
          ports:
            - {name: http, containerPort: 8181}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 10} # until the Service has stopped sending requests
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: icevet-gate
spec:
  selector: {app: icevet-gate}
  ports:
    - {name: http, port: 8181, targetPort: http}
