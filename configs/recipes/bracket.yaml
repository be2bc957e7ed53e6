# A plate is drilled or punched, then bolted to an arm in the cell's jig.
id: bracket
raw_tokens: [plate, arm]
final_token: FINAL
product_value: 2.0
operations:
  - id: drill
    kind: machine
    inputs: [plate]
    output: holed
    kappa: 1
    duration: 6
  - id: punch
    kind: machine
    inputs: [plate]
    output: holed
    kappa: 2
    duration: 2
  - id: bolt
    kind: assemble
    inputs: [holed, arm]
    output: FINAL
    predecessor_any:
      - [drill, punch]
    kappa: 2
    kappa_max: 3
    duration: 4
    roles: [plate_holder, arm_holder, driver]
    role_inputs:
      plate_holder: holed
      arm_holder: arm
    resources: [jig]
