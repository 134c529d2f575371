# One training stage on several nodes, with Kubeflow Trainer 2. It runs in a workspace on the volume.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: emb3dm
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      failurePolicy:
        maxRestarts: 10 # all nodes start again, from the last checkpoint
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              backoffLimit: 0
              template:
                metadata:
                  labels: {sidecar.istio.io/inject: "false"}
                spec:
                  restartPolicy: Never
                  terminationGracePeriodSeconds: 120
                  securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
                  tolerations:
                    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
                  containers:
                    - name: node
                      image: emb3dm:0.1.0
                      workingDir: /mnt/emb3dm/workspace
                      envFrom:
                        - configMapRef: {name: emb3dm-config}
                        - secretRef: {name: emb3dm-credentials}
                      volumeMounts:
                        - {name: volume, mountPath: /mnt/emb3dm}
                        - {name: shared-memory, mountPath: /dev/shm}
                  volumes:
                    - name: volume
                      persistentVolumeClaim: {claimName: emb3dm}
                    - name: shared-memory
                      emptyDir: {medium: Memory, sizeLimit: 8Gi}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: emb3dm-train
spec:
  runtimeRef: {name: emb3dm, kind: TrainingRuntime}
  trainer:
    numNodes: 2
    command: [torchrun, --module, emb3dm, stage]
    args: [train_stage1]
    resourcesPerNode:
      requests: {cpu: "8", memory: 64Gi}
      limits: {nvidia.com/gpu: 4}
