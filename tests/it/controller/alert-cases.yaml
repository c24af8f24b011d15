rule_files: [alerts.yaml]
tests:
- name: a healthy pair raises nothing
  interval: 1m
  input_series:
  - {series: 'secateur_leader{pod="a"}', values: 1x30}
  - {series: 'secateur_leader{pod="b"}', values: 0x30}
  - {series: 'secateur_engines{state="ready"}', values: 9x30}
  - {series: 'secateur_engines{state="failing"}', values: 0x30}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 30m, exp_samples: []}
- name: trouble that lasts is raised
  interval: 1m
  input_series:
  - {series: 'secateur_leader{shard="east"}', values: 0x30}
  - {series: 'secateur_leader{shard="west"}', values: 1x30}
  - {series: 'secateur_engines{state="stalled"}', values: 2x30}
  - {series: secateur_drift_repairs_total, values: 0+60x30}
  - {series: secateur_watch_errors_total, values: 0+2x30}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 30m
    exp_samples:
    - {labels: '{alertname="SecateurHasNoLeader"}', value: 1}
    - {labels: '{alertname="SecateurEnginesFailing"}', value: 1}
    - {labels: '{alertname="SecateurDriftKeepsReturning"}', value: 1}
    - {labels: '{alertname="SecateurWatchesFailing"}', value: 1}
- name: a source that fails once raises nothing
  interval: 1m
  input_series:
  - {series: secateur_leader, values: 1x40}
  - {series: 'secateur_reconcile_errors_total{error_type="unavailable"}', values: 0 1x39}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 35m, exp_samples: []}
- name: a source that stays down is raised
  interval: 1m
  input_series:
  - {series: secateur_leader, values: 1x40}
  - {series: 'secateur_reconcile_errors_total{error_type="unavailable"}', values: 0+1x40}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 35m
    exp_samples:
    - {labels: '{alertname="SecateurSourceUnavailable"}', value: 1}
- name: a fight over one field is raised, although its repairs slow down to one in ten minutes
  interval: 1m
  input_series:
  - {series: secateur_leader, values: 1x70}
  - {series: secateur_drift_repairs_total, values: 0x9 7 9 9 10x4 11x9 12x9 13x9 14x9 15x9 16x2}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 70m
    exp_samples:
    - {labels: '{alertname="SecateurDriftKeepsReturning"}', value: 1}
- name: a few edits by hand raise nothing
  interval: 1m
  input_series:
  - {series: secateur_leader, values: 1x70}
  - {series: secateur_drift_repairs_total, values: 0x9 2x9 3x50}
  promql_expr_test:
  - {expr: 'count_over_time(ALERTS{alertstate="firing"}[70m])', eval_time: 70m, exp_samples: []}
