"""Runs inside each Python process of a user's command, as its ``sitecustomize``.

It does the job that PERFMODEL_WATCH names, and writes beside itself when the process ends:

- ``imports``: the file of each module, but for the standard library's.
- ``samples``: speedscope profiles, of all threads' CPU time and of the main thread's wall time.
- ``calls``: cProfile's counts.

It runs on the user's Python, from 3.7 on, and imports as little as it can before their code.
`perfmodel.running.watching` is the other side.
"""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

    Stack = tuple[tuple[str, str, int], ...]  # function, file and line, the innermost first
    Saver = Callable[[str], None]  # is given the start of its files' names

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_INTERVAL = 0.001
# Shorter than that, or samples would gather wherever a thread lets go of the GIL by itself.
_SWITCH_INTERVAL = 0.00005
_SCHEDULING = "/proc/self/schedstat"
_START_UP = (("(start-up)", "<python>", 0),)


def _write(path: str, content: object) -> None:
    import json

    with open(path + ".partial", "w", encoding="ascii") as file:
        json.dump(content, file)
    os.replace(path + ".partial", path)


def _imports() -> Saver:
    def save(stem: str) -> None:
        library = os.path.dirname(os.path.realpath(os.__file__))
        files = {}
        for name, module in list(sys.modules.items()):
            if not issubclass(type(module), type(sys)) or name in ("__main__", __name__):
                continue
            file = object.__getattribute__(module, "__dict__").get("__file__")  # wakes no lazy one
            if isinstance(file, str) and file.endswith(".py"):
                file = os.path.realpath(file)
                if not file.startswith(library) or "-packages" in file:
                    files[name] = file
        _write(stem + ".imports", files)

    return save


def _calls() -> Saver:
    import cProfile

    profile = cProfile.Profile(builtins=False)
    profile.enable()
    return lambda stem: profile.dump_stats(stem + ".calls")


def _line_before(frame: FrameType) -> int:
    """The jump that ends a loop has no line, and is where Python most often stops for us."""
    lines = [line for start, _, line in frame.f_code.co_lines() if line and start <= frame.f_lasti]
    return lines[-1] if lines else frame.f_code.co_firstlineno


def _stack_of(frame: FrameType | None) -> Stack:
    # Python stops for us on entering a function, so the time until then is its caller's.
    if frame is not None and frame.f_back and frame.f_lasti <= 0:
        frame = frame.f_back
    stack = []
    while frame is not None:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.append((name, code.co_filename, frame.f_lineno or _line_before(frame)))
        frame = frame.f_back
    return tuple(stack)


def _speedscope(seconds: dict[Stack, float]) -> object:
    numbers: dict[tuple[str, str, int], int] = {}
    stacks = [[numbers.setdefault(one, len(numbers)) for one in stack[::-1]] for stack in seconds]
    frames = [
        {"name": name.replace(".<locals>", ""), "file": file, "line": line}
        for name, file, line in numbers
    ]
    profile = {"type": "sampled", "unit": "seconds", "samples": stacks}
    return {"shared": {"frames": frames}, "profiles": [{**profile, "weights": [*seconds.values()]}]}


def _samples() -> Saver:
    clock, sleep = time.perf_counter, time.sleep  # before a test can replace them
    main = _thread.get_ident()
    cpu: dict[Stack, float] = {_START_UP: time.thread_time()}
    wall = dict(cpu)
    used = {main: cpu[_START_UP]}
    is_over = False
    counts = os.open(_SCHEDULING, os.O_RDONLY) if os.path.exists(_SCHEDULING) else -1

    def cpu_time(thread: int) -> float:
        if sys.platform == "linux":
            return time.clock_gettime(time.pthread_getcpuclockid(thread))
        return time.process_time() if thread == main else 0.0

    def own_time() -> float:
        """The clock, less the main thread's wait for a core. It lets go of the GIL only once."""
        try:
            waited = int(os.pread(counts, 100, 0).split()[1]) / 1e9
        except (OSError, ValueError, IndexError, AttributeError):  # not Linux, or it was closed
            waited = 0
        return clock() - waited

    def look(main_stack: Stack) -> Stack:
        """Give each thread's new CPU time to its stack, and return that of the main thread."""
        for thread, frame in sys._current_frames().items():
            # A thread that has ended since has no clock to ask for.
            if thread == _thread.get_ident() or thread not in sys._current_frames():
                continue
            now, stack = cpu_time(thread), _stack_of(frame)
            cpu[stack] = cpu.get(stack, 0) + max(now - used.get(thread, 0), 0)
            used[thread] = now
            if thread == main:
                main_stack = stack
        return main_stack

    def sample(last: float) -> None:
        """Look whenever the GIL comes back late, since a long native call has then just ended."""
        main_stack: Stack = _START_UP
        while not is_over:
            main_stack, looked = look(main_stack), clock()
            now = max(own_time(), last)
            if clock() - looked > _INTERVAL:
                main_stack = look(main_stack)
            wall[main_stack] = wall.get(main_stack, 0) + now - last
            last = now
            sleep(_INTERVAL)

    def save(stem: str) -> None:
        nonlocal is_over
        is_over = True
        for ending, seconds in ((".cpu", dict(cpu)), (".wall", dict(wall))):
            _write(stem + ending, _speedscope(seconds))

    sys.setswitchinterval(_SWITCH_INTERVAL)
    _thread.start_new_thread(sample, (own_time(),))
    return save


def _run_the_users_own() -> None:
    """Run the sitecustomize that this one hides."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != _FOLDER])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _watch(job: str) -> None:
    start = {"imports": _imports, "samples": _samples, "calls": _calls}[job]
    savers = [start()]
    exit_at_once = os._exit

    def save() -> None:
        if savers:
            savers.pop()(os.path.join(_FOLDER, f"{os.getpid()}-{os.urandom(4).hex()}"))

    def start_afresh() -> None:
        savers[:] = [] if job == "calls" else [start()]  # a child would repeat its parent's calls

    def save_and_exit(status: int) -> None:  # as multiprocessing's workers end
        try:
            save()
        finally:
            exit_at_once(status)

    atexit.register(save)
    os._exit = save_and_exit  # type: ignore[assignment]
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=start_afresh)


if __name__ == "sitecustomize":
    _watch(os.environ.get("PERFMODEL_WATCH", "imports"))
    _run_the_users_own()
