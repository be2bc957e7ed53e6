schema: assemblygrid-recipe-v1
id: hinge
raw_tokens: [leaf]
final_token: FINAL
operations:
  - {id: bend, kind: align, inputs: [leaf], output: FINAL, kappa: 1, duration: 1}
