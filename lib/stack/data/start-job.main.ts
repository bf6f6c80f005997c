import { requireCached } from '../../home/code-cache.ts'
import { programPath } from '../../installation.ts'

requireCached(programPath('job'), 'job')
