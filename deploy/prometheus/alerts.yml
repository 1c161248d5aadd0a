# Every replica reports the figures of the whole store, so the rules take the maximum and never the sum.
# Scrape each installation under a job of its own whose name starts with "radobs".
groups:
  - name: radobs
    rules:
      - alert: RadobsUnreachable
        expr: max by (job) (up{job=~"radobs.*"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of radobs answers, or its store is away. The other alerts cannot fire.

      # Reports that wait for their patient to be registered are left out: they can wait for a day.
      - record: radobs:backlog
        expr: |
          max by (job, queue) (
            label_replace(radobs_feed_backlog - radobs_feed_failing, "queue", "feed $1", "feed", "(.*)")
            or label_replace(radobs_analysis_backlog, "queue", "analysis", "", "")
            or label_replace(
              radobs_destination_backlog - radobs_destination_failing, "queue", "destination $1", "destination", "(.*)"
            )
          )

      - alert: RadobsBacklogGrowing
        expr: radobs:backlog > 20 and deriv(radobs:backlog[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backlog of {{ $labels.queue }} has grown for 15 minutes.

      - alert: RadobsBacklogStuck
        expr: min_over_time(radobs:backlog[30m]) > 0 and changes(radobs:backlog[30m]) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The backlog of {{ $labels.queue }} has not moved for 30 minutes.

      - alert: RadobsDestinationDown
        expr: max by (job, destination) (radobs_destination_up) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The destination {{ $labels.destination }} has taken nothing for 10 minutes.

      # Two hours suit a hospital that reads through the night. A feed that never had a message is not silent.
      - alert: RadobsFeedSilent
        expr: time() - (max by (job, feed) (radobs_feed_latest_timestamp_seconds) > 0) > 2 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The feed {{ $labels.feed }} has brought no message for two hours.
