# The recipes of AssemblyGrid v1 (see NOTICE). The first seven make the official scenarios.

- id: solo_inspection
  raw_tokens: [A]
  final_token: FINAL
  operations:
    - {id: inspect, kind: inspect, inputs: [A], output: FINAL, kappa: 1, duration: 2,
       roles: [inspector], role_inputs: {inspector: A}}

- id: flow_serial_3
  raw_tokens: [A]
  final_token: FINAL
  operations:
    - &prepare
      {id: prepare, kind: prepare, inputs: [A], output: P1, kappa: 1, duration: 2,
       roles: [operator], role_inputs: {operator: A}}
    - {id: process, kind: process, inputs: [P1], output: P2, kappa: 1, duration: 3,
       predecessors: [prepare], roles: [operator], role_inputs: {operator: P1}}
    - {id: inspect, kind: inspect, inputs: [P2], output: FINAL, kappa: 1, duration: 2,
       predecessors: [process], roles: [inspector], role_inputs: {inspector: P2}}

- id: flow_serial_5
  raw_tokens: [A]
  final_token: FINAL
  operations:
    - *prepare
    - {id: process_1, kind: process, inputs: [P1], output: P2, kappa: 1, duration: 3,
       predecessors: [prepare], roles: [operator], role_inputs: {operator: P1}}
    - {id: process_2, kind: process, inputs: [P2], output: P3, kappa: 1, duration: 3,
       predecessors: [process_1], roles: [operator], role_inputs: {operator: P2}}
    - {id: finish, kind: finish, inputs: [P3], output: P4, kappa: 1, duration: 2,
       predecessors: [process_2], roles: [operator], role_inputs: {operator: P3}}
    - {id: inspect, kind: inspect, inputs: [P4], output: FINAL, kappa: 1, duration: 2,
       predecessors: [finish], roles: [inspector], role_inputs: {inspector: P4}}

- id: pair_assembly
  raw_tokens: [A, B]
  final_token: FINAL
  operations:
    - {id: pair_join, kind: assemble, inputs: [A, B], output: FINAL, kappa: 2, duration: 4,
       productive_weight: 1.2,
       roles: [holder_A, holder_B], role_inputs: {holder_A: A, holder_B: B}}

- id: supported_insert
  raw_tokens: [A, B]
  final_token: FINAL
  operations:
    - &align_ab
      {id: align_ab, kind: align, inputs: [A, B], output: AB, kappa: 2, duration: 3,
       roles: [holder_A, holder_B], role_inputs: {holder_A: A, holder_B: B}}
    - {id: supported_insert, kind: assemble, inputs: [AB], output: FINAL, kappa: 2, kappa_max: 4,
       duration: 4, productive_weight: 1.3, predecessors: [align_ab],
       roles: [holder, inserter, stabilizer, inspector], role_inputs: {holder: AB}}

- id: standard_abc
  raw_tokens: [A, B, C]
  final_token: FINAL
  operations:
    - *align_ab
    - {id: stabilize_insert, kind: assemble, inputs: [AB, C], output: FINAL, kappa: 4,
       duration: 5, productive_weight: 1.5, predecessors: [align_ab],
       roles: [holder_AB, holder_C, operator, stabilizer],
       role_inputs: {holder_AB: AB, holder_C: C}}

- id: parallel_branch_light
  raw_tokens: [A, B]
  final_token: FINAL
  operations:
    - {id: prepare_a, kind: prepare, inputs: [A], output: PA, kappa: 1, duration: 3,
       roles: [operator_a], role_inputs: {operator_a: A}}
    - {id: prepare_b, kind: prepare, inputs: [B], output: PB, kappa: 1, duration: 3,
       roles: [operator_b], role_inputs: {operator_b: B}}
    - {id: join_branches, kind: assemble, inputs: [PA, PB], output: FINAL, kappa: 2,
       duration: 4, productive_weight: 1.5, predecessors: [prepare_a, prepare_b],
       roles: [holder_PA, holder_PB], role_inputs: {holder_PA: PA, holder_PB: PB}}

- id: standard_ab
  raw_tokens: [A, B]
  final_token: FINAL
  operations:
    - *align_ab
    - {id: final_assembly, kind: assemble, inputs: [AB], output: FINAL, kappa: 4,
       duration: 4, productive_weight: 1.2, predecessors: [align_ab],
       roles: [holder_AB, operator, stabilizer, support], role_inputs: {holder_AB: AB}}

- id: parallel_branch
  raw_tokens: [A, B, C, D]
  final_token: FINAL
  operations:
    - *align_ab
    - {id: align_cd, kind: align, inputs: [C, D], output: CD, kappa: 2, duration: 3,
       roles: [holder_C, holder_D], role_inputs: {holder_C: C, holder_D: D}}
    - {id: join_branches, kind: assemble, inputs: [AB, CD], output: FINAL, kappa: 4,
       duration: 5, productive_weight: 1.8, predecessors: [align_ab, align_cd],
       roles: [holder_AB, holder_CD, operator, stabilizer],
       role_inputs: {holder_AB: AB, holder_CD: CD}}

- id: alternative_route
  raw_tokens: [A, B]
  final_token: FINAL
  operations:
    - {id: join_precise, kind: align, inputs: [A, B], output: AB, kappa: 2, duration: 5,
       roles: [holder_A, holder_B], role_inputs: {holder_A: A, holder_B: B}}
    - {id: join_fast, kind: assemble, inputs: [A, B], output: AB, kappa: 3, duration: 2,
       productive_weight: 1.15,
       roles: [holder_A, holder_B, operator], role_inputs: {holder_A: A, holder_B: B}}
    - {id: finish, kind: inspect, inputs: [AB], output: FINAL, kappa: 1, duration: 2,
       predecessor_any: [[join_precise, join_fast]],
       roles: [inspector], role_inputs: {inspector: AB}}
