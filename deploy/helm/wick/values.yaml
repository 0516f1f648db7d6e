# docs/kubernetes.md explains these.

# The image that `make image` builds, where your cluster can pull it. The daemons and all pods use it.
image: ""
imagePullSecrets: []

# The Secret that holds the files of `natsctl credentials`, and whether those were made with --tls.
credentials:
  secret: wick-credentials
  tls: false

# Variables for every daemon. Those that start with OTEL_ reach the applications' pods too, without the collector's credentials.
env: {}

# A Secret with the key `token`. With one, /metrics is served on each daemon's port 9410 to whoever shows it.
metricsTokenSecret: ""

pool:
  # Where the applications' pods run; by default beside the daemons. It must exist.
  namespace: ""
  # What the ResourceManager may hand out there. 16g and 16Gi are the same.
  cores: 8
  memory: 16g
  # The most cores that an executor gets, unless its application names a number.
  podCores: 4
  # Of the pods' service account, which has no rights in Kubernetes. A cloud identity goes here.
  serviceAccountAnnotations: {}
  # What each pod starts from. This one meets the "restricted" Pod Security Standard.
  podTemplate:
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wick
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
  resources:
    requests: {cpu: 100m, memory: 64Mi}

rm:
  # A second one stands by.
  replicas: 1
  # The content of the queue file.
  queues: {}
  resources:
    requests: {cpu: 100m, memory: 64Mi}

web:
  enabled: true
  resources:
    requests: {cpu: 50m, memory: 64Mi}

nats:
  # Servers of your own, instead of the one that the chart installs.
  url: ""
  image: nats:2.15.3-alpine
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 256Mi}
