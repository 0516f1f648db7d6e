apiVersion: v1
kind: Pod
metadata:
  labels: {team: data, wick/role: overruled}
spec:
  serviceAccountName: wick-pods
  restartPolicy: Always
  securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
  tolerations: [{key: spot, operator: Exists}]
  volumes:
    - {name: wick-data, emptyDir: {sizeLimit: 50Gi}}
    - {name: lake, persistentVolumeClaim: {claimName: lake}}
  containers:
    - name: wick
      env: [{name: AWS_REGION, value: eu-west-1}]
      resources: {requests: {ephemeral-storage: 50Gi, memory: 1Mi}}
      volumeMounts: [{name: lake, mountPath: /lake}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
