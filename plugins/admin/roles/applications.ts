import type { Executor } from '../../../db/connection.ts'
import { badField } from '../../platform/errors.ts'

/** Throws unless an application has this id. No application can be registered yet, so it always throws. */
export async function requireApplication(_on: Executor, _id: string): Promise<void> {
  throw badField('not_found', 'appId', 'is not the id of an application')
}
