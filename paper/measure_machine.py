"""Time this machine, and write data/reference.*.

Those are its roofs, unseen shapes, the replay and the repacking experiment. Run it on a quiet
machine. It takes about 90 seconds.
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
