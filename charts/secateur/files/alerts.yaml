groups:
- name: secateur
  rules:
  - alert: SecateurHasNoLeader
    expr: >-
      max by (shard) (secateur_leader) == 0
      or (max by (shard) (up{job="secateur"}) == 0)
      or absent(secateur_leader)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica is reconciling. See the pods' logs, and the Lease secateur.leader.
  - alert: SecateurEnginesFailing
    expr: sum by (state) (secateur_engines{state=~"failing|stalled"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} Engines are {{ $labels.state }}. `kubectl get engines` says why."
  - alert: SecateurSourceUnavailable
    expr: sum(increase(secateur_reconcile_errors_total{error_type="unavailable"}[15m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A git server or registry is down, so new releases wait. `kubectl get engines` says which.
  - alert: SecateurEnginesNotReady
    expr: sum(secateur_engines{state="progressing"}) > 0
    for: 1h
    labels: {severity: info}
    annotations:
      summary: Engines have been progressing for an hour. `kubectl get engines` says what they wait for.
  - alert: SecateurObjectsHeld
    expr: sum(secateur_objects_held) > 0
    for: 24h
    labels: {severity: info}
    annotations:
      summary: "{{ $value }} orphans are held. `kubectl get engines -o wide` shows their digests."
  - alert: SecateurDriftKeepsReturning
    # The controller slows a fight over one field down to a repair in ten minutes, which no rate would show.
    expr: >-
      sum(rate(secateur_drift_repairs_total[5m])) > 0.1
      or min_over_time(sum(increase(secateur_drift_repairs_total[15m]))[30m:1m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Another writer keeps undoing repairs. The DriftRepaired Events name the objects.
  - alert: SecateurQueueIsSlow
    expr: >-
      histogram_quantile(0.9, sum by (lane, le) (rate(secateur_queue_wait_seconds_bucket[5m]))) > 30
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Engines wait long in the {{ $labels.lane }} lane. Raise concurrency, or add a shard.
  - alert: SecateurWatchesFailing
    expr: sum(rate(secateur_watch_errors_total[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Some drift is found only at each interval. The log names the watch.
