# Prometheus alert rules for boxes that are scraped as the job `edge-mot`. docs/fleet.md explains them.
groups:
  - name: edge-mot
    rules:
      - alert: EdgeMotBoxDown
        expr: up{job="edge-mot"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Check its power, its network and the token."

      - alert: EdgeMotStorageFailing
        expr: edge_mot_storage_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store its counts. Its disk may be full."

      - alert: EdgeMotEventsDropped
        expr: increase(edge_mot_dropped_events_total[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has had to drop events that it could not store."

      - alert: EdgeMotCameraUntracked
        # The reason is left out of the labels, since a change of reason would start the wait again.
        expr: edge_mot_camera_up == 0 unless on (instance, camera) edge_mot_camera_problem{reason="ended"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} of {{ $labels.instance }} is not tracked. The box's page says why."

      - alert: EdgeMotCameraReconnecting
        expr: increase(edge_mot_reconnects_total[1h]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} of {{ $labels.instance }} keeps dropping out. Check its cable and power."

      - alert: EdgeMotGroundDisagrees
        expr: edge_mot_area_camera_agrees == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ground of {{ $labels.camera }} on {{ $labels.instance }} disagrees with the rest of {{ $labels.area }}."

      - alert: EdgeMotOverloaded
        expr: |
          (rate(edge_mot_missed_frames_total[10m]) + rate(edge_mot_dropped_frames_total[10m]))
            / (rate(edge_mot_frames_total[10m]) + rate(edge_mot_dropped_frames_total[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is late for {{ $value | humanizePercentage }} of the frames of {{ $labels.camera }}."

      - alert: EdgeMotWorkerRestarting
        expr: increase(edge_mot_worker_restarts_total[30m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.worker }} of {{ $labels.instance }} keeps failing. See journalctl -u edge-mot."

      - alert: EdgeMotDaemonRestarting
        expr: changes(process_start_time_seconds{job="edge-mot"}[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Check its power, and see journalctl -u edge-mot."

      - alert: EdgeMotBrokerFailing
        expr: edge_mot_mqtt_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot publish to its MQTT broker. The events wait on the box."

      - alert: EdgeMotWebhookFailing
        expr: edge_mot_webhook_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot post to webhook {{ $labels.webhook }}. The events wait on the box."

      - alert: EdgeMotDegraded
        # For whatever the rules above do not cover, such as a wrong clock or a config that was refused.
        expr: |
          edge_mot_healthy == 0
            unless on (instance) ALERTS{alertname=~"EdgeMot.+", alertname!="EdgeMotDegraded", alertstate="firing"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a problem, which its page and /healthz name."

      - alert: EdgeMotMixedReleases
        expr: count(count by (version, commit) (edge_mot_build_info)) > 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "The fleet has run {{ $value }} different releases for a day. An upgrade may have missed a box."
