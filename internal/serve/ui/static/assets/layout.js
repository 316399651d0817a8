// A layered drawing of a graph. "Along" is the direction of its edges, and "across" the other.

const SWEEPS = 12;
const LANE = 6;

/** Puts each node in a layer. An edge that skips layers passes through lanes, which its source's edges share. */
function layer(nodes, sizeOf) {
  const layers = [], boxes = new Map(), links = [];
  const add = (depth, box) => {
    const place = { depth, before: [], after: [], along: 0, across: LANE, ...box };
    (layers[depth] ??= []).push(place);
    return place;
  };
  const link = (from, to) => {
    from.after.push(to);
    to.before.push(from);
    return to;
  };
  for (const node of nodes) {
    const needs = [...node.needs].map(need => boxes.get(need));
    const box = add(needs.reduce((depth, need) => Math.max(depth, need.depth + 1), 0), { node, ...sizeOf(node) });
    boxes.set(node, box);
    for (const need of needs) {
      const route = [need];
      for (let last = need; last.depth < box.depth - 1; route.push(last)) last = last.lane ??= link(last, add(last.depth + 1));
      links.push([...route, link(route.at(-1), box)]);
    }
  }
  return { layers, boxes, links };
}

const mean = (places, field) => places.reduce((sum, place) => sum + place[field], 0) / places.length;
const renumber = places => places.forEach((place, i) => place.rank = i);

/** Counts the pairs of edges out of order, with a Fenwick tree for each layer. */
function crossings(layers) {
  let total = 0;
  for (const [depth, places] of layers.slice(0, -1).entries()) {
    const size = layers[depth + 1].length, seen = new Int32Array(size + 1);
    for (const { after } of places) {
      for (const { rank } of after) for (let i = size - rank - 1; i > 0; i -= i & -i) total += seen[i];
      for (const { rank } of after) for (let i = size - rank; i <= size; i += i & -i) seen[i]++;
    }
  }
  return total;
}

/** Sweeps to and fro, sorting each layer by the mean rank of its neighbours, and returns the best order seen. */
function untangle(layers) {
  layers.forEach(renumber);
  let best = layers.map(places => [...places]), fewest = crossings(layers);
  for (let sweep = 0; sweep < SWEEPS && fewest > 0; sweep++) {
    const side = sweep % 2 ? 'after' : 'before';
    for (const places of sweep % 2 ? layers.toReversed() : layers) {
      for (const place of places) place.pull = place[side].length ? mean(place[side], 'rank') : place.rank;
      // Ties are broken each way in turn.
      if (sweep % 3 === 2) places.reverse();
      renumber(places.sort((a, b) => a.pull - b.pull));
    }
    const found = crossings(layers);
    if (found < fewest) [best, fewest] = [layers.map(places => [...places]), found];
  }
  return best;
}

/** Moves a layer's places as near to their wishes as their order allows: those that would collide move as one block. */
function settle(places, wishOf, gap) {
  const blocks = [];
  let offset = 0;
  for (const place of places) {
    place.offset = offset + place.across / 2;
    offset += place.across + gap;
    const block = { sum: wishOf(place) - place.offset, places: [place] };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).places.length > block.sum / block.places.length) {
      const last = blocks.pop();
      block.sum += last.sum;
      block.places = last.places.concat(block.places);
    }
    blocks.push(block);
  }
  for (const block of blocks) for (const place of block.places) place.middle = block.sum / block.places.length + place.offset;
}

/**
 * Takes nodes, each after its needs, and sizeOf(node), which gives {along, across}. Returns the drawing's size,
 * boxes, which maps a node to its {start, along, middle, across}, and links: the places that each edge joins.
 */
export function layOut(nodes, sizeOf, gap) {
  const { layers: tangled, boxes, links } = layer(nodes, sizeOf);
  const layers = untangle(tangled);
  for (const places of layers) settle(places, () => 0, gap.across);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const side = sweep % 2 ? 'after' : 'before';
    for (const places of sweep % 2 ? layers.toReversed() : layers) {
      settle(places, place => place[side].length ? mean(place[side], 'middle') : place.middle, gap.across);
    }
  }
  const top = Math.min(...layers.map(([first]) => first.middle - first.across / 2));
  let along = 0, across = 0;
  for (const places of layers) {
    const length = Math.max(...places.map(place => place.along));
    for (const place of places) {
      Object.assign(place, { start: along, along: length, middle: place.middle - top });
      across = Math.max(across, place.middle + place.across / 2);
    }
    along += length + gap.along;
  }
  return { boxes, links, along: along - gap.along, across };
}
