# For `promtool test rules`. Each fault is on one box, beside a box that is sound or whose fault is too brief.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: faults that must last
    interval: 1m
    input_series:
      - {series: 'up{job="edge-mot", instance="a"}', values: 0x20}
      - {series: 'up{job="edge-mot", instance="brief"}', values: 1x16 0x3}
      - {series: 'up{job="another", instance="printer"}', values: 0x20}
      - {series: 'edge_mot_storage_up{instance="b"}', values: 0x20}
      - {series: 'edge_mot_storage_up{instance="brief"}', values: 1x16 0x3}
      - {series: 'edge_mot_mqtt_up{instance="c"}', values: 0x20}
      - {series: 'edge_mot_mqtt_up{instance="brief"}', values: 1x9 0x10}
      - {series: 'edge_mot_webhook_up{instance="d", webhook="guard"}', values: 0x20}
      - {series: 'edge_mot_webhook_up{instance="d", webhook="brief"}', values: 1x9 0x10}
      - {series: 'edge_mot_area_camera_agrees{instance="e", area="shop", camera="left"}', values: 0x20}
      - {series: 'edge_mot_area_camera_agrees{instance="e", area="shop", camera="brief"}', values: 1x9 0x10}
    promql_expr_test:
      - expr: &firing 'group without (alertstate) (ALERTS{alertstate="firing"})'
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EdgeMotBoxDown", severity="critical", job="edge-mot", instance="a"}', value: 1}
          - {labels: '{alertname="EdgeMotStorageFailing", severity="critical", instance="b"}', value: 1}
          - {labels: '{alertname="EdgeMotBrokerFailing", severity="warning", instance="c"}', value: 1}
          - {labels: '{alertname="EdgeMotWebhookFailing", severity="warning", instance="d", webhook="guard"}', value: 1}
          - {labels: '{alertname="EdgeMotGroundDisagrees", severity="warning", instance="e", area="shop", camera="left"}', value: 1}

  - name: a camera whose reason changes is untracked, and a file that has ended is not
    interval: 1m
    input_series:
      - {series: 'edge_mot_camera_up{instance="a", camera="gate"}', values: 0x12}
      - {series: 'edge_mot_camera_problem{instance="a", camera="gate", reason="stalled"}', values: 1x5 stale}
      - {series: 'edge_mot_camera_problem{instance="a", camera="gate", reason="down"}', values: _x6 1x6}
      - {series: 'edge_mot_camera_up{instance="b", camera="gate"}', values: 0x12}
      - {series: 'edge_mot_camera_problem{instance="b", camera="gate", reason="ended"}', values: 1x12}
    alert_rule_test:
      - {alertname: EdgeMotCameraUntracked, eval_time: 9m, exp_alerts: []}
      - alertname: EdgeMotCameraUntracked
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, camera: gate}
            exp_annotations: {summary: "Camera gate of a is not tracked. The box's page says why."}

  - name: faults that repeat, and counters that a restart has set back
    interval: 1m
    input_series:
      - {series: 'edge_mot_dropped_events_total{instance="a"}', values: 0x50 7x9}
      - {series: 'edge_mot_dropped_events_total{instance="restarted"}', values: 7x50 0x9}
      - {series: 'edge_mot_reconnects_total{instance="b", camera="gate"}', values: 0x30 3x10 6x18}
      - {series: 'edge_mot_reconnects_total{instance="b", camera="twice"}', values: 90x30 91x10 92x18}
      - {series: 'edge_mot_worker_restarts_total{instance="c", worker="1"}', values: 0x50 1 2 3x7}
      - {series: 'edge_mot_worker_restarts_total{instance="c", worker="2"}', values: 0x50 1 2x8}
      - {series: 'process_start_time_seconds{job="edge-mot", instance="d"}', values: 1x50 2 3 4x7}
      - {series: 'process_start_time_seconds{job="edge-mot", instance="upgraded"}', values: 1x50 2x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="EdgeMotEventsDropped", severity="critical", instance="a"}', value: 1}
          - {labels: '{alertname="EdgeMotCameraReconnecting", severity="warning", instance="b", camera="gate"}', value: 1}
          - {labels: '{alertname="EdgeMotWorkerRestarting", severity="warning", instance="c", worker="1"}', value: 1}
          - {labels: '{alertname="EdgeMotDaemonRestarting", severity="warning", job="edge-mot", instance="d"}', value: 1}

  - name: late and dropped frames add up, and a camera with no frames is not overloaded
    interval: 1m
    input_series:
      - {series: 'edge_mot_frames_total{instance="a", camera="busy"}', values: 0+960x30}
      - {series: 'edge_mot_missed_frames_total{instance="a", camera="busy"}', values: 0+40x30}
      - {series: 'edge_mot_dropped_frames_total{instance="a", camera="busy"}', values: 0+40x30}
      - {series: 'edge_mot_frames_total{instance="a", camera="fine"}', values: 0+1000x30}
      - {series: 'edge_mot_missed_frames_total{instance="a", camera="fine"}', values: 0+10x30}
      - {series: 'edge_mot_dropped_frames_total{instance="a", camera="fine"}', values: 0x30}
      - {series: 'edge_mot_frames_total{instance="a", camera="down"}', values: 0x30}
      - {series: 'edge_mot_missed_frames_total{instance="a", camera="down"}', values: 0x30}
      - {series: 'edge_mot_dropped_frames_total{instance="a", camera="down"}', values: 0x30}
    alert_rule_test:
      - alertname: EdgeMotOverloaded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, camera: busy}
            exp_annotations: {summary: "a is late for 8% of the frames of busy."}

  - name: a problem that has its own alert does not get a second
    interval: 1m
    input_series:
      - {series: 'edge_mot_healthy{instance="a"}', values: 0x40}
      - {series: 'edge_mot_healthy{instance="b"}', values: 0x40}
      - {series: 'edge_mot_mqtt_up{instance="b"}', values: 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="EdgeMotDegraded", severity="warning", instance="a"}', value: 1}
          - {labels: '{alertname="EdgeMotBrokerFailing", severity="warning", instance="b"}', value: 1}

  - name: a box that an upgrade has missed
    interval: 5m
    input_series:
      - {series: 'edge_mot_build_info{instance="a", version="0.3.0", commit="abc"}', values: 1x310}
      - {series: 'edge_mot_build_info{instance="b", version="0.3.0", commit="abc"}', values: 1x310}
      - {series: 'edge_mot_build_info{instance="c", version="0.3.0", commit="def"}', values: 1x310}
    alert_rule_test:
      - {alertname: EdgeMotMixedReleases, eval_time: 23h, exp_alerts: []}
      - alertname: EdgeMotMixedReleases
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "The fleet has run 2 different releases for a day. An upgrade may have missed a box."}
