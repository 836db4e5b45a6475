"""Of ten units of work, Encoder.step does six, Decoder.step one and walk three.

save spends its time in the standard library.
"""

from app import model, tree

model.Encoder().step()
model.Decoder().step()
tree.walk(2)
tree.save()
