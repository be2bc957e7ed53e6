id: hinge
raw_tokens: [leaf, pin]
final_token: FINAL
operations:
  - {id: bend, kind: align, inputs: [leaf], output: knuckle, kappa: 1, duration: 3}
  - id: press
    kind: assemble
    inputs: [knuckle, pin]
    output: FINAL
    predecessors: [bend]
    kappa: 2
    duration: 4
