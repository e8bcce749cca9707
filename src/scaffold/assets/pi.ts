// Wakes Pi when a vexillum task stops or asks. `vx upgrade` keeps this file up to date.

import { readFile } from "node:fs/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Awaiter } from "./awaiter.ts";

/** The skills that vx installed in this project, which its config lists. */
async function installedSkills(project: string): Promise<string[]> {
  const config = await readFile(`${project}/.vexillum/config.json`, "utf8").catch(() => "{}");
  const paths = Object.keys(JSON.parse(config).files ?? {});
  const skills = paths.filter((path) => path.startsWith(".claude/skills/"));
  return skills.map((skill) => `${project}/${skill}/SKILL.md`);
}

export default function (pi: ExtensionAPI) {
  // A soldier has this file too, in its camp.
  if (process.env.VX_TASK) return;
  let awaiter: Awaiter | undefined;

  // No exclusion in Pi's settings applies to the skills that an extension names.
  pi.on("resources_discover", async ({ cwd }) => {
    if (process.argv.includes("--no-skills") || process.argv.includes("-ns")) return {};
    return { skillPaths: await installedSkills(cwd) };
  });
  pi.on("session_start", (_event, context) => {
    // A one-shot run is over before anything could wake it.
    if (!context.hasUI) return;
    const name = `pi:${process.pid}`;
    // The shell tool inherits it, so a task's wake comes back to the Pi that dispatched it.
    process.env.VX_COMMANDER = name;
    awaiter ??= new Awaiter({
      name,
      folder: context.cwd,
      wake: (content) =>
        pi.sendMessage(
          { customType: "vexillum", content, display: true },
          { triggerTurn: true, deliverAs: "followUp" },
        ),
      warn: (text) => context.ui.notify(text, "warning"),
    });
    awaiter.arm();
  });
  pi.on("agent_settled", () => awaiter?.arm());
  pi.on("session_shutdown", () => {
    awaiter?.disarm();
    awaiter = undefined;
  });
}
