# Recording rules and alerts for `pmukit serve`. The dashboard reads the recorded series.
groups:
  - name: pmukit
    rules:
      - record: instance_event:pmukit_event:rate2m
        expr: sum by (job, instance, event) (rate(pmukit_event_total[2m]))
      - record: instance:pmukit_instructions_per_cycle:ratio_rate2m
        expr: |
          instance_event:pmukit_event:rate2m{event="instructions"}
          / ignoring (event) (instance_event:pmukit_event:rate2m{event="cycles"} > 0)
      - record: instance_socket:pmukit_memory_bytes:rate2m
        expr: sum by (job, instance, socket) (rate(pmukit_metric_bytes_total{metric="memory_bytes"}[2m]))
      - record: instance:pmukit_memory_bytes:rate2m
        expr: sum by (job, instance) (instance_socket:pmukit_memory_bytes:rate2m)
      - record: instance:pmukit_package_joules:rate2m
        expr: sum by (job, instance) (rate(pmukit_metric_joules_total{metric="package_energy"}[2m]))
      - record: instance:pmukit_dram_joules:rate2m
        expr: sum by (job, instance) (rate(pmukit_metric_joules_total{metric="dram_energy"}[2m]))
      - record: instance:pmukit_flop:rate2m
        expr: sum by (job, instance) (rate(pmukit_metric_total{metric="flop_count"}[2m]))
      - record: instance_cgroup:pmukit_cpu_seconds:rate2m
        expr: sum by (job, instance, cgroup) (rate(pmukit_cgroup_event_seconds_total{event="cpu-clock"}[2m]))
      - record: instance_cgroup:pmukit_instructions_per_cycle:ratio_rate2m
        expr: |
          sum by (job, instance, cgroup) (rate(pmukit_cgroup_event_total{event="instructions"}[2m]))
          / (sum by (job, instance, cgroup) (rate(pmukit_cgroup_event_total{event="cycles"}[2m])) > 0)
      - record: instance:pmukit_duty_cycle:min
        expr: min by (job, instance) ({__name__=~"pmukit_(event|metric)_duty_cycle_ratio"})

      - alert: PmukitReloadFailed
        expr: pmukit_config_last_reload_successful == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} kept its old configuration; its log says why"
      - alert: PmukitCountersStarved
        expr: instance:pmukit_duty_cycle:min == 0
        for: 15m
        annotations:
          summary: "Another program holds the counters of {{ $labels.instance }}"
