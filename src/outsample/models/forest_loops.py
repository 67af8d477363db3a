"""Growing and walking decision trees. A call handles many, so that a tree has no overhead."""

import numpy as np
from numpy.typing import NDArray

from outsample.core.arrays import Floats, Ints, compiled

Links = NDArray[np.int32]
Singles = NDArray[np.float32]
Places = NDArray[np.uint32]  # unsigned, which spares each look-up a test for negative places

LEAF = -1
PURE = 1e-12  # A split that gains less than this share of a node's squares is rounding error.


@compiled
def grow(
    values: Singles,
    order: Places,
    targets: Floats,
    weights: Floats,
    counts: Ints,
    columns: Ints,
    limits: tuple[int, int, int],
    rng: np.random.Generator,
) -> tuple[Links, Links, Singles, Floats, Floats]:
    """A tree for each row of `counts`, which says how often it drew each training row.

    `values` and their `order` have a row for each feature, and `targets` one for each output.
    Squared error on indicators of classes is Gini impurity, so one criterion serves both.
    Gives the roots; each node's feature and first child, its cut and its means; and the MDI.
    """
    deepest, fewest, tried = limits
    room = 2 * np.count_nonzero(counts) // fewest + len(counts)
    links, cuts = np.full((room, 2), LEAF, np.int32), np.zeros(room, np.float32)
    means, roots = np.zeros((room, len(targets))), np.zeros(len(counts), np.int32)
    importance, used = np.zeros(len(values)), 0
    lists = np.empty((len(columns), len(weights) + 1), np.uint32)
    spare, goes_left = np.empty(len(weights), np.uint32), np.zeros(len(weights), np.uint32)
    slots, totals, sums = np.arange(len(columns)), np.zeros(len(targets)), np.zeros(len(targets))
    for tree in range(len(counts)):
        mass = counts[tree] * weights
        loads, gains = targets * mass, np.zeros(len(values))
        size = _list_drawn(order, columns, mass, lists)
        roots[tree] = used
        waiting = [(used, 0, size, 0)]
        used += 1
        while waiting:
            node, first, stop, depth = waiting.pop()
            weight, squares = _add_up(lists[0, first:stop], mass, loads, targets, totals)
            unsplit = 0.0
            for output in range(len(totals)):
                means[node, output] = totals[output] / weight if weight else 0.0
                unsplit += totals[output] * means[node, output]
            if depth >= deepest or stop - first < 2 * fewest or squares - unsplit <= PURE * squares:
                continue
            best, slot, middle = unsplit + PURE * squares, LEAF, 0
            for turn in range(len(slots)):
                if turn >= tried and slot != LEAF:
                    break
                other = turn + int(rng.random() * (len(slots) - turn))
                slots[turn], slots[other] = slots[other], slots[turn]
                rows, value = lists[slots[turn], first:stop], values[columns[slots[turn]]]
                score, left = _best_cut(rows, value, mass, loads, weight, totals, sums, fewest)
                if score > best:
                    best, slot, middle = score, slots[turn], first + left
            if slot == LEAF:
                continue
            feature = columns[slot]
            low, high = (
                values[feature, lists[slot, middle - 1]],
                values[feature, lists[slot, middle]],
            )
            halfway = np.float32(low / 2 + high / 2)
            links[node, 0], links[node, 1] = feature, used
            cuts[node] = halfway if halfway < high else low
            gains[feature] += best - unsplit
            # Leaves read only the first list.
            ends = depth + 1 >= deepest or max(middle - first, stop - middle) < 2 * fewest
            _partition(
                lists, 1 if ends else len(lists), slot, first, middle, stop, goes_left, spare
            )
            waiting.append((used, first, middle, depth + 1))
            waiting.append((used + 1, middle, stop, depth + 1))
            used += 2
        if gains.any():
            importance += gains / gains.sum()
    return roots, links[:used].copy(), cuts[:used].copy(), means[:used].copy(), importance


@compiled
def _list_drawn(order: Places, columns: Ints, mass: Floats, lists: Places) -> int:
    """List the drawn rows in each feature's order. Nothing is sorted after this."""
    size = 0
    for slot in range(len(columns)):
        size = 0
        for row in order[columns[slot]]:
            lists[slot, size] = row
            size += mass[row] > 0
    return size


@compiled
def _add_up(
    rows: Places, mass: Floats, loads: Floats, targets: Floats, totals: Floats
) -> tuple[float, float]:
    weight = squares = 0.0
    for output in range(len(totals)):
        weight = total = 0.0
        for row in rows:
            weight += mass[row]
            total += loads[output, row]
            squares += loads[output, row] * targets[output, row]
        totals[output] = total
    return weight, squares


@compiled
def _best_cut(
    rows: Places,
    value: Singles,
    mass: Floats,
    loads: Floats,
    weight: float,
    totals: Floats,
    sums: Floats,
    fewest: int,
) -> tuple[float, int]:
    """The most squares that two means can explain, and how many rows then go left."""
    best, count, left, first = 0.0, 0, 0.0, 0.0
    sums[:] = 0
    for place in range(len(rows) - fewest):
        row = rows[place]
        left += mass[row]
        first += loads[0, row]  # Apart from the others, it stays in a register.
        ours, theirs = first**2, (totals[0] - first) ** 2
        for output in range(1, len(sums)):
            sums[output] += loads[output, row]
            ours += sums[output] ** 2
            theirs += (totals[output] - sums[output]) ** 2
        right = weight - left
        better = ours * right + theirs * left > best * left * right and right > PURE * weight
        if better and place + 1 >= fewest and value[row] < value[rows[place + 1]]:
            best, count = ours / left + theirs / right, place + 1
    return best, count


@compiled
def _partition(
    lists: Places,
    needed: int,
    slot: int,
    first: int,
    middle: int,
    stop: int,
    goes_left: Places,
    spare: Places,
) -> None:
    """Part the other lists as list `slot` is parted at `middle`, keeping their order."""
    for place in range(first, stop):
        goes_left[lists[slot, place]] = place < middle
    for other in range(needed):
        rows, left = lists[other, first:stop], 0
        for place in range(len(rows)):
            row = rows[place]
            rows[np.uint32(left)] = spare[np.uint32(place - left)] = row
            left += goes_left[row]
        for place in range(len(rows) - left):
            rows[left + place] = spare[place]


@compiled
def walk(features: Singles, roots: Links, links: Links, cuts: Singles, means: Floats) -> Floats:
    """The sum over the trees of each row's leaf. A missing value goes with the high ones."""
    sums = np.zeros((len(features), means.shape[1]))
    for root in roots:
        for row in range(len(features)):
            node = root
            while links[node, 0] != LEAF:
                node = links[node, 1] + (not features[row, links[node, 0]] <= cuts[node])
            for output in range(means.shape[1]):
                sums[row, output] += means[node, output]
    return sums
