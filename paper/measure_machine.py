"""Time this machine, and write data/reference.*.

Those are its roofs, unseen shapes, the replay and the repacking experiment. Run it on a quiet
machine. It takes about 90 seconds.

In the example log, m = 1 takes 2.3 to 3.9 times as long as m = 8 on the same weights. BLIS packs
transposed weights on every m = 1 call, and not at m = 8. To see what that costs, the experiment
times, on the log's five weight shapes, a direct GEMV and two that repack first: the whole weights,
as BLIS does, which gives a higher ratio than the log's; and block by block in L2, which gives a
lower one.

Direct m = 1 and m = 8 take about the same time, because both only wait for the weights. So
repacking is enough to cause a slowdown of the logged size, and the log's ratio lies between the two
ways; neither reproduces it. That is consistent with the hypothesis and does not prove it: these are
our kernels on two cores, and the log's machine is unknown.
"""

from experiments.machine import measure_study, save_as_reference
from experiments.repacking import repacking_ratios
from experiments.validation import corrected_errors

from perfmodel.replay.validation import prediction_errors

if __name__ == "__main__":
    study = measure_study()
    save_as_reference(study)
    print(study.machine)
    error = prediction_errors(study.shapes).median()
    print(f"Median error on {len(study.shapes)} unseen shapes: {error:.1%}")
    corrected = corrected_errors(study.shapes).median()
    print(f"With a learned correction, cross-validated by shape: {corrected:.1%}")
    print(repacking_ratios(study.repacking, study.replay).round(2).to_string(index=False))
