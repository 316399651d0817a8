// An expression, run in the page, that lists what is wrong with the drawings of seeded graphs.
(async () => {
  const { folded } = await import('/assets/groups.js');
  const { layOut } = await import('/assets/layout.js');
  let seed = 1;
  const random = n => (seed = seed * 48271 % 2147483647) % n;
  const letters = i => i.toString(26).replace(/\d/g, digit => 'qrstuvwxyz'[digit]);
  const jobsOf = (size, nameOf, needsOf) => Array.from({ length: size }, (_, i) => ({ name: nameOf(i), needs: i ? needsOf(i).map(nameOf) : [] }));
  const shapes = {
    tree: () => jobsOf(2 + random(38), letters, i => [random(i)]),
    tangle: () => jobsOf(2 + random(150), letters, i => [random(i), random(i), random(i)].slice(random(4))),
    numbered: () => jobsOf(2 + random(600), i => `${letters(i % 5)}-${i}`, i => [random(i), random(i)]),
    chain: () => jobsOf(2 + random(3000), letters, i => [i - 1]),
  };
  const problems = new Set();
  for (let round = 0; round < 25; round++) {
    for (const [shape, make] of Object.entries(shapes)) {
      const check = (holds, problem) => holds || problems.add(`${shape}: ${problem}`);
      const jobs = make(), { nodes, nodeOfJob } = folded(jobs);
      check(nodes.length <= 120, 'too many nodes');
      check(nodes.flatMap(node => node.jobs).length === jobs.length && jobs.every(job => nodeOfJob(job.name).jobs.includes(job)), 'a job is not in just one node');
      const { boxes, links, along, across } = layOut(nodes, () => ({ along: 100 + random(50), across: 30 + random(40) }), { along: 40, across: 10 });
      for (const job of jobs) {
        const to = nodeOfJob(job.name);
        for (const from of job.needs.map(nodeOfJob)) {
          check(from === to || links.some(route => route[0].node === from && route.at(-1).node === to), 'an edge is missing');
          check(from === to || boxes.get(from).start + boxes.get(from).along < boxes.get(to).start, 'an edge goes backwards');
        }
      }
      const places = [...new Set([...boxes.values(), ...links.flat()])];
      for (const layer of Map.groupBy(places, place => place.start).values()) {
        layer.sort((a, b) => a.middle - b.middle).forEach((place, i) => {
          check(!i || layer[i - 1].middle + layer[i - 1].across / 2 < place.middle - place.across / 2, 'two places overlap');
          check(place.middle - place.across / 2 > -0.01 && place.middle + place.across / 2 < across + 0.01 && place.start + place.along <= along, 'a place is outside');
        });
      }
      const cross = ([a, b], [c, d]) => a.start === c.start && (a.middle - c.middle) * (b.middle - d.middle) < 0;
      if (shape === 'tree') check(!links.some(one => links.some(other => cross(one, other))), 'edges cross');
    }
  }
  return [...problems].join('\n');
})()
