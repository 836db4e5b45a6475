"""The JSON of JMH, the Java Microbenchmark Harness. We take each benchmark's score.

The iterations of one fork share its compiled code, so their mean is one sample.
"""

from __future__ import annotations

from statistics import fmean, stdev

from cochange.common.readers import Input, JsonObject, Reader
from perfmodel.regressions.readers.contents import Contents, Run, described, documents

_PROFILED = {  # of -prof gc and -prof perfnorm, for one operation
    "gc.alloc.rate.norm": "bytes",
    "instructions": "instructions",
    "cycles": "cycles",
}
_HARNESS = (
    "jmhVersion",
    "mode",
    "warmupIterations",
    "warmupTime",
    "measurementTime",
    "measurementBatchSize",
)


def _recognises(file: Input) -> bool:
    return file.head.lstrip().startswith("[") and '"primaryMetric"' in file.head


def _samples(metric: JsonObject) -> list[float]:
    forks = [fork for fork in metric.get("rawData") or [] if fork]
    return [float(one) for one in forks[0]] if len(forks) == 1 else [fmean(one) for one in forks]


def _read(file: Input) -> Contents:
    contents = Contents()
    arrays = (one if isinstance(one, list) else [one] for one in documents(file))
    for result in (result for array in arrays for result in array):
        run = Run(
            harness=described(result, _HARNESS),
            software=described(result, ("jdkVersion", "vmName", "vmVersion")),
        )
        parameters = described(result.get("params") or {})
        name = f"{result['benchmark']}({parameters})" if parameters else result["benchmark"]
        mode = result.get("mode", "")
        settings = (described(result, [key]) for key in ("threads", "jdkVersion", "jvmArgs"))
        traits = (mode, *settings)
        metrics = [(name, result["primaryMetric"], result["primaryMetric"]["scoreUnit"])]
        for key, metric in (result.get("secondaryMetrics") or {}).items():
            if unit := _PROFILED.get(key.lstrip("·").removesuffix(":u")):
                metrics.append((f"{name}[{unit}]", metric, unit))
            else:
                contents.left_out["are other secondary metrics of JMH"] += 1
        for series, metric, unit in metrics:
            samples = _samples(metric)
            contents.add(
                run,
                series,
                float(metric["score"]),
                unit,
                traits=traits,
                samples=len(samples),
                deviation=stdev(samples) if len(samples) > 1 else None,
            )
    return contents


READER = Reader(name="JMH's JSON", recognises=_recognises, read=_read, how_to_record="-rf json")
