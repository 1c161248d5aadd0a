# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a backlog that grows or stands alerts once for two replicas; one that drains or only waits does not
    interval: 1m
    input_series:
      - {series: 'radobs_analysis_backlog{job="radobs", instance="a"}', values: 0+10x60}
      - {series: 'radobs_analysis_backlog{job="radobs", instance="b"}', values: 0+10x60}
      - {series: 'radobs_feed_backlog{job="radobs", feed="draining"}', values: 900-10x60}
      - {series: 'radobs_feed_failing{job="radobs", feed="draining"}', values: 0x60}
      - {series: 'radobs_feed_backlog{job="radobs", feed="stuck"}', values: 3x60}
      - {series: 'radobs_feed_failing{job="radobs", feed="stuck"}', values: 0x60}
      - {series: 'radobs_destination_backlog{job="radobs", destination="waits"}', values: 30+1x60}
      - {series: 'radobs_destination_failing{job="radobs", destination="waits"}', values: 30+1x60}
      - {series: 'radobs_destination_backlog{job="radobs", destination="slow"}', values: 30+1x60}
      - {series: 'radobs_destination_failing{job="radobs", destination="slow"}', values: 0x60}
    alert_rule_test:
      - {alertname: RadobsBacklogGrowing, eval_time: 10m}
      - alertname: RadobsBacklogGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: radobs, queue: analysis, severity: warning}
            exp_annotations: {summary: The backlog of analysis has grown for 15 minutes.}
          - exp_labels: {job: radobs, queue: destination slow, severity: warning}
            exp_annotations: {summary: The backlog of destination slow has grown for 15 minutes.}
      - alertname: RadobsBacklogStuck
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: radobs, queue: feed stuck, severity: warning}
            exp_annotations: {summary: The backlog of feed stuck has not moved for 30 minutes.}

  - name: a dead destination alerts, and a short outage does not
    interval: 1m
    input_series:
      - {series: 'radobs_destination_up{job="radobs", instance="a", destination="ehr"}', values: 1x4 0x20 1x10}
      - {series: 'radobs_destination_up{job="radobs", instance="b", destination="ehr"}', values: 1x4 0x20 1x10}
      - {series: 'radobs_destination_up{job="radobs", instance="a", destination="ris"}', values: 1x12 0x5 1x20}
    alert_rule_test:
      - alertname: RadobsDestinationDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: radobs, destination: ehr, severity: critical}
            exp_annotations: {summary: The destination ehr has taken nothing for 10 minutes.}
      - {alertname: RadobsDestinationDown, eval_time: 30m}

  - name: a feed that fell silent alerts, and a busy or unused one does not
    interval: 1m
    input_series:
      - {series: 'radobs_feed_latest_timestamp_seconds{job="radobs", feed="silent"}', values: 60x140}
      - {series: 'radobs_feed_latest_timestamp_seconds{job="radobs", feed="busy"}', values: 0+60x140}
      - {series: 'radobs_feed_latest_timestamp_seconds{job="radobs", feed="unused"}', values: 0x140}
    alert_rule_test:
      - {alertname: RadobsFeedSilent, eval_time: 110m}
      - alertname: RadobsFeedSilent
        eval_time: 130m
        exp_alerts:
          - exp_labels: {job: radobs, feed: silent, severity: warning}
            exp_annotations: {summary: The feed silent has brought no message for two hours.}

  - name: the loss of one replica does not alert, and that of all does
    interval: 1m
    input_series:
      - {series: 'up{job="radobs", instance="a"}', values: 0x30}
      - {series: 'up{job="radobs", instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: RadobsUnreachable, eval_time: 10m}
      - alertname: RadobsUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: radobs, severity: critical}
            exp_annotations: {summary: "No replica of radobs answers, or its store is away. The other alerts cannot fire."}
