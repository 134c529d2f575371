# Only for data or state on a volume (cluster.volume=emb3dm), and for the TrainJob.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: emb3dm
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
