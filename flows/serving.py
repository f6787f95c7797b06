"""`serve`: the review page in this process, and the schedules in a helper process beside it."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from triage_audit.audit.context import Audit
from triage_audit.errors import AuditError, PrefectError
from triage_audit.flows import children
from triage_audit.flows.api import prefect_api
from triage_audit.i18n import _
from triage_audit.review.server import prepare


def serve(
    audit: Audit, host: str, port: int, say: Callable[[str], None], *, show_secrets: bool
) -> None:
    """Runs until SIGTERM or Ctrl-C. Links and the password are said only with `show_secrets`."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(audit.store.lock("serve", seconds=0))
        except AuditError:
            raise AuditError(f"`serve` is already running for {audit.path}.") from None
        page, listener = prepare(audit, host, port, say, issue_links=show_secrets)
        stack.enter_context(listener)
        local = stack.enter_context(prefect_api(with_schedules=True))
        if local and show_secrets:
            say(
                _(
                    "Prefect's UI is at {address} and its password, until this stops, is {login}",
                    address=local.address,
                    login=local.login,
                )
            )
        elif local:
            say(_("Prefect runs on loopback. Its password is shown only at a terminal."))
        scheduler = stack.enter_context(
            children.start("scheduler", str(audit.path), env=local.settings if local else {})
        )

        def relay() -> None:
            with suppress(OSError, ValueError):
                for line in scheduler.stdout or []:
                    say(line.rstrip())

        def stop_after(wait: Callable[[], object]) -> None:
            wait()
            page.should_exit = True

        def release() -> None:
            if scheduler.stdin:
                scheduler.stdin.close()
            scheduler.wait()

        stack.callback(release)
        threading.Thread(target=relay, daemon=True).start()
        for helper in (scheduler, *([local.process] if local else [])):
            threading.Thread(target=stop_after, args=[helper.wait], daemon=True).start()
        page.run([listener])  # re-raises the signal that stopped it
        raise PrefectError("The schedules have stopped unexpectedly. Start `serve` again.")
