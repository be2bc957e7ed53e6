# A beam is clamped to a post while a third robot welds. Only some robots have a torch.
id: frame
raw_tokens: [beam, post]
final_token: FINAL
operations:
  - id: weld
    kind: assemble
    inputs: [beam, post]
    output: welded
    kappa: 3
    duration: 5
    roles: [beam_holder, post_holder, welder]
    role_inputs: {beam_holder: beam, post_holder: post}
    role_tools: {welder: [torch]}
  - id: scan
    kind: inspect
    inputs: [welded]
    output: FINAL
    predecessors: [weld]
    kappa: 1
    duration: 2
    roles: [inspector]
    role_inputs: {inspector: welded}
    role_tools: {inspector: [camera]}
