"""From a fix to the commit that caused it.

`named` takes the message's word for it. Otherwise `sites` weighs each line of the files that the
fix changes, `suspects` adds the weights up by the commit behind each line, and `model` ranks those
commits. `finding` does all this for a History.
"""
