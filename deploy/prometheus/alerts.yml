# Each rule has a section of its name under "Runbook" in docs/monitoring.md, and a test in alerts.test.yml.
groups:
  - name: detector
    rules:
      - alert: DetectorDown
        expr: absent(detector_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker is ready, so no event is being judged."
          runbook: docs/monitoring.md#detectordown
      - alert: DetectorWorkerNotReady
        expr: detector_ready == 0 or up{job="detector"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The worker {{ $labels.instance }} is not ready."
          runbook: docs/monitoring.md#detectorworkernotready
      - alert: DetectorFallingBehind
        expr: |-
          sum by (topic) (detector_input_lag_records) > 10000
          and deriv(sum by (topic) (detector_input_lag_records)[10m:1m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The backlog on {{ $labels.topic }} is not shrinking."
          runbook: docs/monitoring.md#detectorfallingbehind
      - alert: DetectorPartitionStalled
        expr: |-
          max by (partition) (detector_log_lag_records) > 100
          and deriv(max by (partition) (detector_log_lag_records)[10m:1m]) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Partition {{ $labels.partition }} of the log is read more slowly than it is written."
          runbook: docs/monitoring.md#detectorpartitionstalled
      - alert: DetectorHeldBack
        expr: max(avg_over_time(detector_held_back[10m])) > 0.95
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Events wait in their topics because the observe stage is behind."
          runbook: docs/monitoring.md#detectorheldback
      - alert: DetectorSlowAlerts
        expr: histogram_quantile(0.99, sum by (le) (rate(detector_event_to_alert_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "More than 1% of events take over 5 seconds to be judged."
          runbook: docs/monitoring.md#detectorslowalerts
      - alert: DetectorNoEvents
        expr: |-
          sum(rate(detector_records_total[30m])) == 0
          and sum(rate(detector_records_total[30m] offset 1d)) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No events have come for half an hour, though they did at this time yesterday."
          runbook: docs/monitoring.md#detectornoevents
      - alert: DetectorTopicPaused
        expr: max by (topic) (detector_topic_paused) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Most records of {{ $labels.topic }} are rejected, so it is paused."
          runbook: docs/monitoring.md#detectortopicpaused
      - alert: DetectorRegistryDown
        expr: max by (topic) (detector_registry_down) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} waits for its schema registry."
          runbook: docs/monitoring.md#detectorregistrydown
      - alert: DetectorManyRejects
        expr: |-
          sum by (topic) (rate(detector_rejects_total[10m]))
          / sum by (topic) (rate(detector_records_total[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of {{ $labels.topic }} goes to the dead letters."
          runbook: docs/monitoring.md#detectormanyrejects
      - alert: DetectorRecordsLost
        expr: |-
          sum by (topic) (increase(detector_records_lost_total[1h])) > 0
          or sum by (topic) (detector_records_lost_total > 0 unless detector_records_lost_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted records of {{ $labels.topic }} before they were read."
          runbook: docs/monitoring.md#detectorrecordslost
      - alert: DetectorFailsOnEvents
        expr: |-
          sum(increase(detector_events_skipped_total[1h])) > 0
          or sum(increase(detector_rejects_total{cause="internal_error"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A fault in the detector has sent events to the dead letters."
          runbook: docs/monitoring.md#detectorfailsonevents
      - alert: DetectorRestarting
        expr: sum by (instance, role) (increase(detector_restarts_total[15m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} stage of {{ $labels.instance }} keeps starting over."
          runbook: docs/monitoring.md#detectorrestarting
      - alert: DetectorSnapshotOld
        expr: max by (partition) (detector_snapshot_age_seconds) > 7 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} has had no snapshot for over 7 hours."
          runbook: docs/monitoring.md#detectorsnapshotold
      - alert: DetectorSnapshotFailed
        expr: sum by (cause) (increase(detector_snapshot_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A snapshot was {{ $labels.cause }}."
          runbook: docs/monitoring.md#detectorsnapshotfailed
      - alert: DetectorEvicting
        expr: |-
          sum by (store) (increase(detector_state_evictions_total[1h]))
          / sum by (store) (detector_state_max_entries) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The store {{ $labels.store }} loses over a tenth of its entries an hour to its cap."
          runbook: docs/monitoring.md#detectorevicting
      - alert: DetectorReloadFailed
        expr: min by (what) (detector_reload_ok) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.what }} folder cannot be used; the last good version stays in force."
          runbook: docs/monitoring.md#detectorreloadfailed
      - alert: DetectorRuleDemoted
        expr: sum by (rule) (detector_rule_demoted) > 0
        labels: {severity: warning}
        annotations:
          summary: "The changed rule {{ $labels.rule }} fired too often and dropped to shadow."
          runbook: docs/monitoring.md#detectorruledemoted
      - alert: DetectorRuleImprecise
        expr: |-
          min by (rule) (detector_rule_precision_ratio) < 0.5
          and sum by (rule) (detector_case_verdicts) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Moderators dismiss most cases of the rule {{ $labels.rule }}."
          runbook: docs/monitoring.md#detectorruleimprecise
      - alert: DetectorSignalMissing
        expr: |-
          sum by (signal) (rate(detector_signal_nulls_total[1h])) / scalar(sum(rate(detector_posts_total[1h])))
          - sum by (signal) (rate(detector_signal_nulls_total[1d])) / scalar(sum(rate(detector_posts_total[1d]))) > 0.5
          and on () sum(increase(detector_posts_total[1h])) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Far more posts than usual lack the signal {{ $labels.signal }}."
          runbook: docs/monitoring.md#detectorsignalmissing
      - alert: DetectorAlertSurge
        expr: |-
          sum by (kind) (increase(detector_alerts_total[15m])) >= 20
          and sum by (kind) (rate(detector_alerts_total[15m])) > 5 * sum by (kind) (rate(detector_alerts_total[1d]))
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Alerts of kind {{ $labels.kind }} run at over five times their usual rate."
          runbook: docs/monitoring.md#detectoralertsurge
      - alert: DetectorConsoleDown
        expr: detector_console_connected == 0 or up{job="detector-console"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The console is down, or cannot reach Kafka."
          runbook: docs/monitoring.md#detectorconsoledown
