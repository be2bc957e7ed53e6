"""The booked jobs, and the forecast: a copy of the world as it will be once they are done."""

from typing import Annotated

from assembly_suite.jit import Arena, Array, Struct, copy_into, kernel, opener, viewer
from assemblygrid.actions import NONE
from assemblygrid.limits import MAX_TEAM
from assemblygrid.rules.activities import output_receiver
from assemblygrid.rules.motion import finish_move
from assemblygrid.rules.products import is_live
from assemblygrid.state import DELIVERY, OPERATION, PICK, Activity, Arm, Item, Product, World
from assemblygrid.tables.cell import Cell


class Job(Struct):
    activity: Activity  # with its expected end
    team: int  # of an operation
    issued: bool  # its robots have been told to start it


class Calendar(Struct):
    """One robot's bookings."""

    latest: int  # row of `Agenda.bookings`, or NONE
    free_at: int


class Member(Struct):
    arm: Arm
    item: Item
    calendar: Calendar


class Booking(Struct):
    """A job, and all that booking it changed, as it was before."""

    job: Job
    members: Annotated[Array[Member], MAX_TEAM]
    product: Product
    holder: int


class Tariff(Struct):
    """What keeping a robot from later products costs, against a tick of a product's own delay."""

    price: float  # of a tick
    lead: int  # ticks before a product that is released now could want the robot


class Agenda(Arena):
    count: int
    draft: Job  # working space
    bookings: Array[Booking]
    calendars: Array[Calendar]
    tariffs: Array[Tariff]  # by robot


open_agenda = opener(Agenda)
job_at = viewer(Job)


@kernel
def start_of(activity: Activity) -> int:
    return activity.end - activity.duration


@kernel
def receiver_of(cell: Cell, activity: Activity) -> int:
    """Who holds the activity's item afterwards."""
    if activity.kind == OPERATION:
        return output_receiver(cell, activity)
    return NONE if activity.kind == DELIVERY else activity.moves[activity.size - 1].robot


@kernel
def source_bin(cell: Cell, world: World, item: Item) -> int:
    return world.source_bins[item.slot, cell.tokens[item.token].place]


@kernel
def booking_before(booking: Booking, robot: int) -> int:
    """The row of the booking that a member had before this one."""
    activity = booking.job.activity
    for k in range(activity.size):
        if activity.moves[k].robot == robot:
            return booking.members[k].calendar.latest
    return NONE


@kernel
def rent(tariff: Tariff, t: int, free_at: int, end: int) -> float:
    """The cost of keeping a robot until `end`. Nothing is booked into gaps, so they count."""
    return tariff.price * max(0, end - max(free_at, t + tariff.lead))


@kernel
def _change_stock(cell: Cell, forecast: World, activity: Activity, units: int) -> None:
    """Stock goes below zero for picks that wait for a restock. A running pick has had its unit."""
    item = activity.item
    claimed = forecast.products[item.slot].claimed & cell.tokens[item.token].bit
    if activity.kind == PICK and is_live(forecast, item) and not claimed:
        forecast.stock[source_bin(cell, forecast, item)] += units


@kernel
def _advance_product(cell: Cell, forecast: World, activity: Activity) -> None:
    product, token = forecast.products[activity.item.slot], cell.tokens[activity.item.token]
    if activity.kind == PICK:
        product.claimed |= token.bit
    elif activity.kind == OPERATION:
        operation = cell.operations[activity.operation]
        product.held &= ~operation.input_bits
        product.running &= ~operation.bit
        product.complete |= operation.bit
        product.closed |= operation.rivals
    elif activity.kind == DELIVERY:
        product.id = NONE
    product.held |= token.bit
    forecast.holders[activity.item.slot, token.place] = receiver_of(cell, activity)


@kernel
def book(cell: Cell, forecast: World, agenda: Agenda, job: Job) -> None:
    """Add a job that has been timed, and bring about in the forecast what its success does."""
    booking, activity, item = agenda.bookings[agenda.count], job.activity, job.activity.item
    copy_into(booking.job, job)
    copy_into(booking.product, forecast.products[item.slot])
    booking.holder = forecast.holders[item.slot, cell.tokens[item.token].place]
    for k in range(activity.size):
        robot, before = activity.moves[k].robot, booking.members[k]
        calendar = agenda.calendars[robot]
        copy_into(before.arm, forecast.arms[robot])
        copy_into(before.item, forecast.robots[robot].item)
        copy_into(before.calendar, calendar)
        finish_move(cell, forecast, activity.moves[k])
        forecast.robots[robot].item.token = NONE
        calendar.latest, calendar.free_at = agenda.count, activity.end
    if activity.kind != DELIVERY:
        copy_into(forecast.robots[receiver_of(cell, activity)].item, item)
    _change_stock(cell, forecast, activity, -1)
    if is_live(forecast, item):
        _advance_product(cell, forecast, activity)
    agenda.count += 1


@kernel
def cancel_latest(cell: Cell, forecast: World, agenda: Agenda) -> None:
    agenda.count -= 1
    booking = agenda.bookings[agenda.count]
    activity, item = booking.job.activity, booking.job.activity.item
    copy_into(forecast.products[item.slot], booking.product)
    forecast.holders[item.slot, cell.tokens[item.token].place] = booking.holder
    _change_stock(cell, forecast, activity, 1)
    for k in range(activity.size):
        robot, before = activity.moves[k].robot, booking.members[k]
        copy_into(forecast.arms[robot], before.arm)
        copy_into(forecast.robots[robot].item, before.item)
        copy_into(agenda.calendars[robot], before.calendar)
