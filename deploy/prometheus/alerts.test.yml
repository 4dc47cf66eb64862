# promtool test rules deploy/prometheus/alerts.test.yml
# Each alert has a series on which it fires, and a near miss on which it stays quiet.
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: DetectorDown fires
    interval: 1m
    input_series:
      - {series: 'detector_ready', values: 1x5 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DetectorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker is ready, so no event is being judged."
              runbook: docs/monitoring.md#detectordown
  - name: DetectorDown stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_ready', values: 1x25}
    alert_rule_test: [{eval_time: 15m, alertname: DetectorDown, exp_alerts: []}]
  - name: DetectorWorkerNotReady fires
    interval: 1m
    input_series:
      - {series: 'up{job="detector",instance="a"}', values: 0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: DetectorWorkerNotReady
        exp_alerts:
          - exp_labels: {instance: a, job: detector, severity: warning}
            exp_annotations:
              summary: "The worker a is not ready."
              runbook: docs/monitoring.md#detectorworkernotready
  - name: DetectorWorkerNotReady stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="detector",instance="a"}', values: 0x5 1x25}
    alert_rule_test: [{eval_time: 20m, alertname: DetectorWorkerNotReady, exp_alerts: []}]
  - name: DetectorFallingBehind fires
    interval: 1m
    input_series:
      - {series: 'detector_input_lag_records{topic="t"}', values: 20000+1000x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: DetectorFallingBehind
        exp_alerts:
          - exp_labels: {topic: t, severity: warning}
            exp_annotations:
              summary: "The backlog on t is not shrinking."
              runbook: docs/monitoring.md#detectorfallingbehind
  - name: DetectorFallingBehind stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_input_lag_records{topic="t"}', values: 900000-20000x40}
    alert_rule_test: [{eval_time: 30m, alertname: DetectorFallingBehind, exp_alerts: []}]
  - name: DetectorPartitionStalled fires
    interval: 1m
    input_series:
      - {series: 'detector_log_lag_records{partition="0"}', values: 200+20x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: DetectorPartitionStalled
        exp_alerts:
          - exp_labels: {partition: '0', severity: critical}
            exp_annotations:
              summary: "Partition 0 of the log is read more slowly than it is written."
              runbook: docs/monitoring.md#detectorpartitionstalled
  - name: DetectorPartitionStalled stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_log_lag_records{partition="0"}', values: 2000-40x40}
    alert_rule_test: [{eval_time: 30m, alertname: DetectorPartitionStalled, exp_alerts: []}]
  - name: DetectorHeldBack fires
    interval: 1m
    input_series:
      - {series: 'detector_held_back', values: 1x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: DetectorHeldBack
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Events wait in their topics because the observe stage is behind."
              runbook: docs/monitoring.md#detectorheldback
  - name: DetectorHeldBack stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_held_back', values: 1x5 0x35}
    alert_rule_test: [{eval_time: 30m, alertname: DetectorHeldBack, exp_alerts: []}]
  - name: DetectorSlowAlerts fires
    interval: 1m
    input_series:
      - {series: 'detector_event_to_alert_seconds_bucket{le="5.0"}', values: 0+90x40}
      - {series: 'detector_event_to_alert_seconds_bucket{le="15.0"}', values: 0+100x40}
      - {series: 'detector_event_to_alert_seconds_bucket{le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: DetectorSlowAlerts
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "More than 1% of events take over 5 seconds to be judged."
              runbook: docs/monitoring.md#detectorslowalerts
  - name: DetectorSlowAlerts stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_event_to_alert_seconds_bucket{le="5.0"}', values: 0+100x40}
      - {series: 'detector_event_to_alert_seconds_bucket{le="15.0"}', values: 0+100x40}
      - {series: 'detector_event_to_alert_seconds_bucket{le="+Inf"}', values: 0+100x40}
    alert_rule_test: [{eval_time: 30m, alertname: DetectorSlowAlerts, exp_alerts: []}]
  - name: DetectorNoEvents fires
    interval: 1m
    input_series:
      - {series: 'detector_records_total', values: 0+60x1440 86400x100}
    alert_rule_test:
      - eval_time: 25h
        alertname: DetectorNoEvents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No events have come for half an hour, though they did at this time yesterday."
              runbook: docs/monitoring.md#detectornoevents
  - name: DetectorNoEvents stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_records_total', values: 0+60x1540}
    alert_rule_test: [{eval_time: 25h, alertname: DetectorNoEvents, exp_alerts: []}]
  - name: DetectorTopicPaused fires
    interval: 1m
    input_series:
      - {series: 'detector_topic_paused{topic="t"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: DetectorTopicPaused
        exp_alerts:
          - exp_labels: {topic: t, severity: critical}
            exp_annotations:
              summary: "Most records of t are rejected, so it is paused."
              runbook: docs/monitoring.md#detectortopicpaused
  - name: DetectorTopicPaused stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_topic_paused{topic="t"}', values: 0x10}
    alert_rule_test: [{eval_time: 5m, alertname: DetectorTopicPaused, exp_alerts: []}]
  - name: DetectorRegistryDown fires
    interval: 1m
    input_series:
      - {series: 'detector_registry_down{topic="t"}', values: 1x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: DetectorRegistryDown
        exp_alerts:
          - exp_labels: {topic: t, severity: critical}
            exp_annotations:
              summary: "t waits for its schema registry."
              runbook: docs/monitoring.md#detectorregistrydown
  - name: DetectorRegistryDown stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_registry_down{topic="t"}', values: 1x2 0x8}
    alert_rule_test: [{eval_time: 10m, alertname: DetectorRegistryDown, exp_alerts: []}]
  - name: DetectorManyRejects fires
    interval: 1m
    input_series:
      - {series: 'detector_rejects_total{topic="t",cause="json"}', values: 0+10x40}
      - {series: 'detector_records_total{topic="t"}', values: 0+100x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: DetectorManyRejects
        exp_alerts:
          - exp_labels: {topic: t, severity: warning}
            exp_annotations:
              summary: "Over 5% of t goes to the dead letters."
              runbook: docs/monitoring.md#detectormanyrejects
  - name: DetectorManyRejects stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_rejects_total{topic="t",cause="json"}', values: 0+1x40}
      - {series: 'detector_records_total{topic="t"}', values: 0+100x40}
    alert_rule_test: [{eval_time: 30m, alertname: DetectorManyRejects, exp_alerts: []}]
  - name: DetectorRecordsLost fires
    interval: 1m
    input_series:
      - {series: 'detector_records_lost_total{topic="t"}', values: _x100 7x20}
    alert_rule_test:
      - eval_time: 110m
        alertname: DetectorRecordsLost
        exp_alerts:
          - exp_labels: {topic: t, severity: critical}
            exp_annotations:
              summary: "Kafka deleted records of t before they were read."
              runbook: docs/monitoring.md#detectorrecordslost
  - name: DetectorRecordsLost stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_records_lost_total{topic="t"}', values: 7x120}
    alert_rule_test: [{eval_time: 110m, alertname: DetectorRecordsLost, exp_alerts: []}]
  - name: DetectorFailsOnEvents fires
    interval: 1m
    input_series:
      - {series: detector_events_skipped_total, values: 0x10 1x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: DetectorFailsOnEvents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A fault in the detector has sent events to the dead letters."
              runbook: docs/monitoring.md#detectorfailsonevents
  - name: DetectorFailsOnEvents stays quiet
    interval: 1m
    input_series:
      - {series: detector_events_skipped_total, values: 0x20}
      - {series: 'detector_rejects_total{cause="malformed"}', values: 0+1x20}
    alert_rule_test: [{eval_time: 15m, alertname: DetectorFailsOnEvents, exp_alerts: []}]
  - name: DetectorRestarting fires
    interval: 1m
    input_series:
      - {series: 'detector_restarts_total{instance="a",role="observe"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: DetectorRestarting
        exp_alerts:
          - exp_labels: {instance: a, role: observe, severity: warning}
            exp_annotations:
              summary: "The observe stage of a keeps starting over."
              runbook: docs/monitoring.md#detectorrestarting
  - name: DetectorRestarting stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_restarts_total{instance="a",role="observe"}', values: 0x10 2x20}
    alert_rule_test: [{eval_time: 20m, alertname: DetectorRestarting, exp_alerts: []}]
  - name: DetectorSnapshotOld fires
    interval: 1m
    input_series:
      - {series: 'detector_snapshot_age_seconds{partition="0"}', values: 25300+60x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DetectorSnapshotOld
        exp_alerts:
          - exp_labels: {partition: '0', severity: warning}
            exp_annotations:
              summary: "Partition 0 has had no snapshot for over 7 hours."
              runbook: docs/monitoring.md#detectorsnapshotold
  - name: DetectorSnapshotOld stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_snapshot_age_seconds{partition="0"}', values: 21000x20}
    alert_rule_test: [{eval_time: 15m, alertname: DetectorSnapshotOld, exp_alerts: []}]
  - name: DetectorSnapshotFailed fires
    interval: 1m
    input_series:
      - {series: 'detector_snapshot_failures_total{cause="unwritten"}', values: 0x5 1x5}
    alert_rule_test:
      - eval_time: 10m
        alertname: DetectorSnapshotFailed
        exp_alerts:
          - exp_labels: {cause: unwritten, severity: warning}
            exp_annotations:
              summary: "A snapshot was unwritten."
              runbook: docs/monitoring.md#detectorsnapshotfailed
  - name: DetectorSnapshotFailed stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_snapshot_failures_total{cause="unwritten"}', values: 0x10}
    alert_rule_test: [{eval_time: 10m, alertname: DetectorSnapshotFailed, exp_alerts: []}]
  - name: DetectorEvicting fires
    interval: 1m
    input_series:
      - {series: 'detector_state_evictions_total{store="s"}', values: 0+10x100}
      - {series: 'detector_state_max_entries{store="s"}', values: 1000x100}
    alert_rule_test:
      - eval_time: 90m
        alertname: DetectorEvicting
        exp_alerts:
          - exp_labels: {store: s, severity: warning}
            exp_annotations:
              summary: "The store s loses over a tenth of its entries an hour to its cap."
              runbook: docs/monitoring.md#detectorevicting
  - name: DetectorEvicting stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_state_evictions_total{store="s"}', values: 0+1x100}
      - {series: 'detector_state_max_entries{store="s"}', values: 1000x100}
    alert_rule_test: [{eval_time: 90m, alertname: DetectorEvicting, exp_alerts: []}]
  - name: DetectorReloadFailed fires
    interval: 1m
    input_series:
      - {series: 'detector_reload_ok{what="rules"}', values: 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: DetectorReloadFailed
        exp_alerts:
          - exp_labels: {what: rules, severity: warning}
            exp_annotations:
              summary: "The rules folder cannot be used; the last good version stays in force."
              runbook: docs/monitoring.md#detectorreloadfailed
  - name: DetectorReloadFailed stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_reload_ok{what="rules"}', values: 0 1x9}
    alert_rule_test: [{eval_time: 5m, alertname: DetectorReloadFailed, exp_alerts: []}]
  - name: DetectorRuleDemoted fires
    interval: 1m
    input_series:
      - {series: 'detector_rule_demoted{rule="r"}', values: 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: DetectorRuleDemoted
        exp_alerts:
          - exp_labels: {rule: r, severity: warning}
            exp_annotations:
              summary: "The changed rule r fired too often and dropped to shadow."
              runbook: docs/monitoring.md#detectorruledemoted
  - name: DetectorRuleDemoted stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_rule_demoted{rule="r"}', values: 1 stale}
    alert_rule_test: [{eval_time: 5m, alertname: DetectorRuleDemoted, exp_alerts: []}]
  - name: DetectorRuleImprecise fires
    interval: 1m
    input_series:
      - {series: 'detector_rule_precision_ratio{rule="r"}', values: 0.2x30}
      - {series: 'detector_case_verdicts{rule="r"}', values: 25x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: DetectorRuleImprecise
        exp_alerts:
          - exp_labels: {rule: r, severity: warning}
            exp_annotations:
              summary: "Moderators dismiss most cases of the rule r."
              runbook: docs/monitoring.md#detectorruleimprecise
  - name: DetectorRuleImprecise stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_rule_precision_ratio{rule="r"}', values: 0.2x30}
      - {series: 'detector_case_verdicts{rule="r"}', values: 5x30}
    alert_rule_test: [{eval_time: 20m, alertname: DetectorRuleImprecise, exp_alerts: []}]
  - name: DetectorSignalMissing fires
    interval: 1m
    input_series:
      - {series: 'detector_signal_nulls_total{signal="s"}', values: 0x1400 0+100x120}
      - {series: 'detector_posts_total', values: 0+100x1520}
    alert_rule_test:
      - eval_time: 25h
        alertname: DetectorSignalMissing
        exp_alerts:
          - exp_labels: {signal: s, severity: warning}
            exp_annotations:
              summary: "Far more posts than usual lack the signal s."
              runbook: docs/monitoring.md#detectorsignalmissing
  - name: DetectorSignalMissing stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_signal_nulls_total{signal="s"}', values: 0+100x1520}
      - {series: 'detector_posts_total', values: 0+100x1520}
    alert_rule_test: [{eval_time: 25h, alertname: DetectorSignalMissing, exp_alerts: []}]
  - name: DetectorAlertSurge fires
    interval: 1m
    input_series:
      - {series: 'detector_alerts_total{kind="troll"}', values: 0+1x1480 1480+20x30}
    alert_rule_test:
      - eval_time: 25h
        alertname: DetectorAlertSurge
        exp_alerts:
          - exp_labels: {kind: troll, severity: info}
            exp_annotations:
              summary: "Alerts of kind troll run at over five times their usual rate."
              runbook: docs/monitoring.md#detectoralertsurge
  - name: DetectorAlertSurge stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_alerts_total{kind="troll"}', values: 0+20x1510}
    alert_rule_test: [{eval_time: 25h, alertname: DetectorAlertSurge, exp_alerts: []}]
  - name: DetectorConsoleDown fires
    interval: 1m
    input_series:
      - {series: 'detector_console_connected', values: 0x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: DetectorConsoleDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The console is down, or cannot reach Kafka."
              runbook: docs/monitoring.md#detectorconsoledown
  - name: DetectorConsoleDown stays quiet
    interval: 1m
    input_series:
      - {series: 'detector_console_connected', values: 1x10}
    alert_rule_test: [{eval_time: 10m, alertname: DetectorConsoleDown, exp_alerts: []}]
