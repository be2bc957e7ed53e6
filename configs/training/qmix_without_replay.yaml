# QMIX on the latest rollout alone, with no target network.
replay: false
