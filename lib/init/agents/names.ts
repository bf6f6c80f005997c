export const AGENT_NAMES = ['claude', 'codex', 'cursor', 'conductor'] as const

export type AgentName = (typeof AGENT_NAMES)[number]
