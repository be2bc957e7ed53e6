"""A world in the authors' words: names and text keys instead of table rows."""

from assemblygrid.actions import NONE
from assemblygrid.batch.worlds import Batch
from assemblygrid.state import OPERATION, Activity, Item, Move, Product, Proposal
from assemblygrid.tables.cell import NO_ROLE
from assemblygrid.tables.names import team_text


def moves(activity: Activity) -> list[Move]:
    return [activity.moves[k] for k in range(activity.size)]


def members(activity: Activity) -> list[int]:
    return [move.robot for move in moves(activity)]


class Readout:
    """A live view of one world of a batch. It is plain Python: for people, not for inner loops."""

    def __init__(self, batch: Batch, index: int) -> None:
        self.cell, self.world, self.names = batch.cell, batch.world(index), batch.names

    def running(self) -> list[Activity]:
        world = self.world
        return [world.activities[world.running[rank]] for rank in range(world.running_count)]

    def teams(self) -> list[Activity]:
        """The running operations."""
        return [activity for activity in self.running() if activity.kind == OPERATION]

    def products(self) -> list[Product]:
        """The undelivered ones, oldest first."""
        return [self.world.products[self.world.live[rank]] for rank in range(self.world.wip)]

    def proposals(self) -> list[Proposal]:
        return [self.world.proposals[k] for k in range(self.world.proposal_count)]

    def team(self, proposal: Proposal) -> list[int]:
        team = self.cell.teams[proposal.team]
        return [int(team.members[k]) for k in range(team.size)]

    def voters(self, proposal: Proposal) -> list[int]:
        return [k for k in self.team(proposal) if self.world.robots[k].vote == proposal.key]

    def token(self, row: int) -> str:
        return self.names.tokens[row][1]

    def operation(self, row: int) -> str:
        return self.names.operations[row][1]

    def role(self, row: int) -> str:
        return "" if row == NO_ROLE else self.names.role_names[self.cell.roles[row].name_rank]

    def item(self, item: Item) -> tuple[int, str] | None:
        """The product id and the token's name."""
        return None if item.token == NONE else (item.product, self.token(item.token))

    def plan_id(self, plan: Activity) -> str:
        return self._key(plan.item.product, plan.operation, members(plan))

    def proposal_id(self, proposal: Proposal) -> str:
        return self._key(proposal.product, proposal.operation, self.team(proposal))

    def _key(self, product: int, operation: int, team: list[int]) -> str:
        return f"op:{product}:{self.operation(operation)}:{team_text(team, self.cell.columns)}"
