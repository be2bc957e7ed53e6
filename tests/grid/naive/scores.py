"""The rewards and info of the latest tick, and the metrics of the episode so far."""

from collections import Counter
from statistics import fmean, pstdev

from tests.grid.naive.capacity import total_weight


def per(amount, count):
    return amount / max(1, count)


def mean(values, if_none=0):
    values = list(values)
    return fmean(values) if values else if_none


def of_kind(kind, activities):
    return [activity for activity in activities if activity.kind == kind]


def total(cell, count):
    return sum(getattr(tick, count) for tick in cell.history)


def gather(cell, events):
    return [event for tick in cell.history for event in getattr(tick, events)]


def aliases(*names, value):
    return dict.fromkeys(names, value)


def rewards(cell):
    """The team's reward under each profile."""
    tick = cell.history[-1]
    delivered = [delivery.product for delivery in of_kind("delivery", tick.completed)]
    value = sum(product.recipe.value for product in delivered)
    tardiness = sum(product.tardiness for product in delivered)
    milestones = (
        0.10 * tick.progress_events
        + 2 * len(of_kind("operation", tick.started))
        + 3 * len(of_kind("operation", tick.completed))
        + 10 * len(delivered)
        - 0.25 * tick.formation_failures
        - 0.05 * tick.churn
        - 0.001
    )
    mean_bonus = 0.05 * tick.new_voters / len(cell.layout.robots)
    return {
        "legacy-shaped-v1": value - 0.1 * tardiness - 0.01 * tick.wip,
        "sparse-delivery-v1": value,
        "coalition_milestone_v1": value + (milestones + mean_bonus),
    }


def step_info(cell):
    tick = cell.history[-1]
    count, weight, capacity = len(tick.operations), total_weight(tick.operations), tick.capacity
    return {
        **progress(cell),
        **blocks(cell),
        "wip": tick.wip,
        "active_teams": len(cell.operations()),
        "K_realized": count,
        "P_realized": weight,
        "K_feasible_star": capacity.count,
        "P_productive_star": capacity.weight,
        "capacity_exact": capacity.exact,
        **aliases(
            "K_utilization",
            "productive_concurrency_utilization",
            value=min(1, count / capacity.count) if capacity.count else 1,
        ),
        **aliases(
            "weighted_productive_parallelism_utilization",
            "productive_parallelism_utilization",
            value=min(1, weight / capacity.weight) if capacity.weight > 1e-12 else 1,
        ),
        "unmasked_invalid_attempts": total(cell, "invalid_attempts"),
    }


def metrics(cell, options):
    """`options` are those of the present state, whose geometry rejections count already."""
    rejections = total(cell, "geometry_rejections") + options.geometry_rejections
    invalid = total(cell, "invalid_attempts")
    return {
        **progress(cell),
        **blocks(cell),
        **flow(cell),
        **unfinished(cell),
        **concurrency(cell),
        **utilization(cell, exact=True, suffix=""),
        **utilization(cell, exact=False, suffix="_approx_upper_bound"),
        **coalitions(cell),
        **motion(cell),
        **aliases(
            "geometry_conflict_count", "blocked_activity_count", value=len(gather(cell, "blocks"))
        ),
        **aliases("geometry_rejection_count", "reject_motion_infeasible", value=rejections),
        **aliases("invalid_action_attempts", "reject_locally_invalid", value=invalid),
        **failures(cell),
        "role_switches": 0,
        "deadlock_ticks": total(cell, "deadlock"),
        "productive_weight_profile": "critical-urgency-value/v1",
    }


def failures(cell):
    failed = Counter(activity.kind for activity in gather(cell, "failed"))
    return {
        "operation_failures": failed["pick"] + failed["operation"] + failed["delivery"],
        "handoff_failures": failed["handoff"],
        "reject_execution_failure": failed["operation"],
        "team_abort_rate": per(failed["operation"], len(gather(cell, "latencies"))),
        "robot_failures": total(cell, "breakdowns"),
    }


def progress(cell):
    return {
        "t": cell.t,
        "spawned": len(cell.products),
        "delivered": len(cell.delivered()),
        "throughput": per(len(cell.delivered()), cell.t),
    }


def blocks(cell):
    classes = gather(cell, "blocks")
    return {
        "trajectory_conflicts": len(classes),
        "geometry_block_count": classes.count("geometry"),
        "resource_block_count": classes.count("resource"),
        "robot_block_count": classes.count("robot"),
    }


def flow(cell):
    delivered = cell.delivered()
    times = sorted(product.flow_time for product in delivered)
    ages = [cell.t - product.release_tick for product in cell.undelivered()]
    handoffs = of_kind("handoff", gather(cell, "completed"))
    makespan = max((p.delivery_tick - cell.products[0].release_tick for p in delivered), default=0)
    return {
        "value_throughput": per(sum(product.recipe.value for product in delivered), cell.t),
        "completion_rate": per(len(delivered), len(cell.products)),
        "mean_flow_time": mean(times),
        "mean_tardiness": mean(product.tardiness for product in delivered),
        "flow_time_p50": times[round(0.5 * (len(times) - 1))] if times else 0,
        "flow_time_p90": times[round(0.9 * (len(times) - 1))] if times else 0,
        "restricted_mean_flow_time": mean(times + ages, if_none=None),
        "makespan": makespan,
        "batch_makespan": makespan if cell.terminated() else None,
        "mean_wip": mean(tick.wip for tick in cell.history),
        "handoffs_per_delivered_product": per(len(handoffs), len(delivered)),
    }


def unfinished(cell):
    ages = [cell.t - product.release_tick for product in cell.undelivered()]
    overdue_by = [cell.t - p.due_tick for p in cell.undelivered() if cell.t > p.due_tick]
    return {
        **aliases("unfinished_count", "unfinished_unfinished", "current_wip", value=len(ages)),
        "unfinished_mean_age": mean(ages),
        "unfinished_max_age": max(ages, default=0),
        "unfinished_overdue_unfinished": len(overdue_by),
        "unfinished_mean_overdue_by": mean(overdue_by),
    }


def concurrency(cell):
    ticks = cell.history
    ready, tasks = total(cell, "logically_ready"), sum(tick.capacity.tasks for tick in ticks)
    cooperative = [each for each in gather(cell, "operations") if len(each.members) > 1]
    opportunities = Counter(tick.capacity.exact for tick in ticks if tick.capacity.count > 0)
    return {
        "robot_occupancy": mean(tick.busy_robots / len(cell.layout.robots) for tick in ticks),
        "cooperative_concurrency_mean": per(len(cooperative), cell.t),
        "ready_task_feasible_team_fraction": per(tasks, ready),
        "blocked_ready_task_rate": per(ready - tasks, ready),
        **aliases(
            "K_feasible_star_mean",
            "productive_concurrency_capacity_mean",
            value=mean(tick.capacity.count for tick in ticks),
        ),
        **aliases(
            "K_realized_mean",
            "productive_concurrency_realized_mean",
            value=mean(len(tick.operations) for tick in ticks),
        ),
        "P_productive_star_mean": mean(tick.capacity.weight for tick in ticks),
        "P_realized_mean": mean(total_weight(tick.operations) for tick in ticks),
        "parallelism_exact_opportunity_samples": opportunities[True],
        "parallelism_approx_opportunity_samples": opportunities[False],
        "capacity_exact_fraction": mean(tick.capacity.exact for tick in ticks),
    }


def utilization(cell, exact, suffix):
    ticks = [tick for tick in cell.history if tick.capacity.exact == exact]
    by_count = [len(tick.operations) / tick.capacity.count for tick in ticks if tick.capacity.count]
    by_weight = [
        total_weight(tick.operations) / tick.capacity.weight
        for tick in ticks
        if tick.capacity.weight > 1e-12
    ]
    return {
        f"productive_concurrency_utilization{suffix}": mean(by_count, if_none=None),
        f"parallelism_utilization{suffix}": mean(by_count, if_none=None),
        f"weighted_productive_parallelism_utilization{suffix}": mean(by_weight, if_none=None),
        f"productive_parallelism_utilization{suffix}": mean(by_weight, if_none=None),
    }


def coalitions(cell):
    teams = [operation.members for operation in of_kind("operation", gather(cell, "started"))]
    failures = total(cell, "formation_failures")
    attempts = len(teams) + failures
    loads = [sum(robot in team for team in teams) for robot in cell.layout.robots]
    return {
        "team_formation_latency": mean(gather(cell, "latencies")),
        "coalition_formation_latency": mean(gather(cell, "latencies"), if_none=None),
        "coalition_success_rate": len(teams) / attempts if attempts else None,
        **aliases("team_formation_failures", "reject_unmatched_proposal", value=failures),
        "team_proposal_churn": total(cell, "churn"),
        "mean_team_size": mean(map(len, teams)),
        "team_load_cv": pstdev(loads) / mean(loads) if teams else 0,
    }


def motion(cell):
    started = gather(cell, "started")
    path_length = sum(activity.path_length for activity in started)
    return {
        "geometry_delay_ticks": sum(activity.overhead for activity in started),
        "motion_duration_total": sum(activity.duration for activity in started),
        **aliases("motion_path_length", "energy_proxy", value=path_length),
        "minimum_reach_margin": min((activity.reach_margin for activity in started), default=0),
        "safety_violations": sum(activity.reach_margin < 0 for activity in started),
    }
