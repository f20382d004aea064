export const TEAMS = ["Badgers", "Herons", "Otters", "Wrens"];

export type Result = { home: string; away: string; homeGoals: number; awayGoals: number };

export function standings(results: Result[]) {
  const rows = TEAMS.map((team) => {
    const row = { team, played: 0, scored: 0, difference: 0, points: 0 };
    for (const { home, away, homeGoals, awayGoals } of results) {
      if (team !== home && team !== away) continue;
      const [ours, theirs] = team === home ? [homeGoals, awayGoals] : [awayGoals, homeGoals];
      row.played += 1;
      row.scored += ours;
      row.difference += ours - theirs;
      row.points += ours > theirs ? 3 : ours === theirs ? 1 : 0;
    }
    return row;
  });
  return rows.sort(
    (a, b) => b.points - a.points || b.difference - a.difference || b.scored - a.scored || a.team.localeCompare(b.team),
  );
}
