# Deploys the three flows to a work pool whose workers have triage-audit installed:
#
#   TRIAGE_AUDIT_CONFIG=/absolute/path/audit.toml TRIAGE_AUDIT_WORK_POOL=my-pool prefect deploy --all

name: triage-audit
pull: []  # the flows are importable, so there is no code to fetch

definitions:
  work_pool: &work_pool
    name: "{{ $TRIAGE_AUDIT_WORK_POOL }}"
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  parameters: &parameters
    config: "{{ $TRIAGE_AUDIT_CONFIG }}"

deployments:
  - name: triage-audit
    entrypoint: triage_audit.flows.audits.weekly_audit
    work_pool: *work_pool
    parameters: *parameters
    schedules:
      # By noon UTC on Monday the week is over in every time zone. For an earlier hour, also
      # set the time zone to the audit's.
      - cron: "0 12 * * 1"
        timezone: UTC

  - name: triage-audit
    entrypoint: triage_audit.flows.audits.collect
    work_pool: *work_pool
    parameters: *parameters
    schedules:
      - cron: "30 * * * *"

  - name: triage-audit
    entrypoint: triage_audit.flows.audits.backfill
    work_pool: *work_pool
    parameters: *parameters
