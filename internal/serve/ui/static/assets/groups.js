// Folds a graph of any size into few enough nodes to read.

import { here, param, params } from './address.js';
import { awaitsApproval, countOf, countsOf, present } from './status.js';

/** A larger group opens only as a list. */
export const MOST_TO_UNFOLD = 200;
const MOST_NODES = 120;
const MOST_IN_STAGE = 24;
const BANDS = 40;
/** Seconds under which no job is called slow. */
const NOTICEABLE = 0.25;

/** Takes the name of a job or of an item, and returns that of the job. */
export const withoutIndex = name => name.replace(/\[\d+]$/, '');
const stemOf = name => name.replace(/\d+/g, '*');

/** Gathers members by key. Fewer than least with one key stay apart. */
const gather = (members, keyOf, least) => [...Map.groupBy(members, keyOf)]
  .flatMap(([key, alike]) => alike.length >= least ? [{ key, members: alike }] : alike.map(member => ({ members: [member] })));

function foldStage(members, least) {
  const { stage } = members[0];
  const named = gather(members, member => stemOf(member.job.name), least).map(set => ({ ...set, label: set.key }));
  const sets = named.length > MOST_IN_STAGE ? [{ key: '', label: `Stage ${stage + 1}`, members }] : named;
  return sets.map(set => ({ ...set, key: `${stage + 1} ${set.key}`.trim() }));
}

function foldStages(stages) {
  const size = Math.ceil(stages.length / BANDS);
  return Array.from({ length: Math.ceil(stages.length / size) }, (_, band) => {
    const first = band * size + 1, last = Math.min(first + size - 1, stages.length);
    return { key: `${first}-${last}`, label: first < last ? `Stages ${first}–${last}` : `Stage ${first}`, members: stages.slice(first - 1, last).flat() };
  });
}

/** Tries ever coarser foldings: large fans of like names, then any like names, then whole stages. */
function fold(stages) {
  const jobs = stages.reduce((sum, stage) => sum + stage.length, 0);
  if (stages.length <= MOST_NODES) {
    const sets = stages.flatMap(stage => foldStage(stage, jobs <= 40 ? 8 : 2));
    if (sets.length <= MOST_NODES) return sets;
  }
  return foldStages(stages);
}

/** The job that took longest, if that was at least twice as long as most. */
function slowestOf(jobs) {
  const timed = jobs.filter(job => job.status && job.seconds).sort((a, b) => b.seconds - a.seconds);
  return timed.length > 1 && timed[0].seconds >= Math.max(2 * timed[timed.length >> 1].seconds, NOTICEABLE) ? timed[0] : undefined;
}

/** A group is as urgent as its most urgent job. */
function nodeOf({ key, label, members }, folded) {
  const jobs = members.map(member => member.job), counts = countsOf(jobs);
  const state = !countOf(counts, 'failed') && jobs.some(awaitsApproval) ? 'approval' : present(counts)[0];
  const node = { jobs, members, counts, state, critical: jobs.some(job => job.critical), needs: new Set() };
  return folded ? { ...node, id: `group ${key}`, group: key, label, slowest: slowestOf(jobs) } : { ...node, id: `job ${jobs[0].name}`, job: jobs[0], label: jobs[0].name };
}

function model(jobs, unfolded) {
  const byName = new Map(), stages = [];
  for (const job of jobs) {
    const stage = (job.needs ?? []).reduce((highest, need) => Math.max(highest, byName.get(need).stage + 1), 0);
    byName.set(job.name, { job, stage });
    (stages[stage] ??= []).push(byName.get(job.name));
  }
  const nodes = fold(stages).flatMap(set => {
    const { length } = set.members;
    if (length > 1 && !(length <= MOST_TO_UNFOLD && unfolded.includes(set.key))) return nodeOf(set, true);
    return set.members.map(member => nodeOf({ members: [member] }, false));
  });
  for (const node of nodes) for (const member of node.members) member.node = node;
  for (const node of nodes) {
    for (const job of node.jobs) for (const need of job.needs ?? []) node.needs.add(byName.get(need).node);
    node.needs.delete(node);
  }
  return { nodes, nodeOfJob: name => byName.get(withoutIndex(name))?.node };
}

const models = new WeakMap();

/**
 * Takes all the jobs, each after those that it needs, and returns {nodes, nodeOfJob(name)}. The nodes are
 * in that order too. Each has jobs and needs, and either its one job or, in group, the key of a group.
 */
export function folded(jobs) {
  const unfolded = params('unfold'), key = JSON.stringify(unfolded);
  if (models.get(jobs)?.key !== key) models.set(jobs, { key, ...model(jobs, unfolded) });
  return models.get(jobs);
}

export const selectedGroup = jobs => param('group') && folded(jobs).nodes.find(node => node.group === param('group'));
export const selectedNode = jobs => param('job') ? folded(jobs).nodeOfJob(param('job')) : selectedGroup(jobs);

/** Clears what the address has of the job that was selected. */
export const WITHIN_JOB = { attempt: null, item: null, items: null, items_sort: null, files_after: null };
export const NO_SELECTION = { job: null, group: null, ...WITHIN_JOB };

export const jobAddress = (job, attempt) => here({ job, ...WITHIN_JOB, attempt });
export const nodeAddress = node => here({ job: node.job?.name, group: node.group, among: null, ...WITHIN_JOB });
