# Game servers for Agones to run. Set the image to the one that you built from deploy/container.
# They share one key, so that clients can pin it:
#   nodestrike keygen && kubectl create secret generic nodestrike --from-file nodestrike.key
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: nodestrike
spec:
  # There is no `replicas`, so that applying this again leaves the autoscaler's number alone.
  scheduling: Packed
  # Marks the allocated servers that a rollout or a scale-down would have removed, for allocations to avoid.
  allocationOverflow:
    labels:
      nodestrike/surplus: "true"
  template:
    spec:
      ports:
        - name: game
          protocol: UDP
          portPolicy: Dynamic
          containerPort: 7777
      # Lets a node drain evict a server, which then drains its players. `Always` would let the cluster autoscaler do so
      # too, and that waits only ten minutes, which is less than the grace period below.
      eviction:
        safe: OnUpgrade
      health:
        initialDelaySeconds: 5
        periodSeconds: 5
        failureThreshold: 3
      # The server keeps these up to date. The autoscaler plans with the capacity here, so change it
      # together with NODESTRIKE_MAX_CLIENTS.
      counters:
        clients:
          capacity: 4096
        rooms:
          capacity: 4096
      template:
        metadata:
          labels:
            app.kubernetes.io/name: nodestrike
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9777"
        spec:
          # Longer than NODESTRIKE_DRAIN plus NODESTRIKE_STOP_TIMEOUT, or the last players are cut off without being told.
          terminationGracePeriodSeconds: 615
          # The image's group, which may then read the key.
          securityContext:
            fsGroup: 10001
          volumes:
            - name: keys
              secret:
                secretName: nodestrike
                defaultMode: 0440
          containers:
            - name: nodestrike
              image: nodestrike:latest
              imagePullPolicy: IfNotPresent
              env:
                - name: NODESTRIKE_MAX_CLIENTS
                  value: "4096"
                - name: NODESTRIKE_DRAIN
                  value: 600s
                # One shard for each CPU requested. Pinned, every pod on a node would pick the same cores.
                - name: NODESTRIKE_SHARDS
                  value: "1"
                - name: NODESTRIKE_CORES
                  value: none
                - name: NODESTRIKE_METRICS_LISTEN
                  value: ":9777"
                - name: NODESTRIKE_LOG_FORMAT
                  value: json
                # A pod has nowhere lasting to keep bans.
                - name: NODESTRIKE_STATE_DIR
                  value: ""
                - name: NODESTRIKE_KEY_FILE
                  value: /etc/nodestrike/nodestrike.key
              volumeMounts:
                - name: keys
                  mountPath: /etc/nodestrike
                  readOnly: true
              ports:
                - name: metrics
                  containerPort: 9777
              # No CPU limit: a throttled shard ticks late.
              resources:
                requests:
                  cpu: "1"
                  memory: 128Mi
                # The server's caps on messages and worlds follow this.
                limits:
                  memory: 384Mi
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
                # containerd 2's default profile refuses io_uring, so the server warns and uses mmsg.
                # docs/deploy-containers.md shows how to allow it.
                seccompProfile:
                  type: RuntimeDefault
