# Gives this process, and each of Rails' parallel workers, its own copy of the stack's seeded databases.
# Require it before config/environment, so that the app boots with their addresses.

# A suite that runs services shares their data, so its tests get no copies.
return unless %w[database none].include?(ENV.fetch("HARNESS_TEST_STACK", "database"))

require_relative "../config/boot"
require "active_support/lazy_load_hooks"
require "json"
require "pathname"
require "shellwords"
require "uri"

module Harness
  class << self
    # Starts `harness db`. The copies end with this process, however that ends.
    def take
      script = Pathname(__dir__).ascend.map { |folder| folder.join("bin/harness").to_s }.find { |file| File.exist?(file) }
      command = ENV["HARNESS_COMMAND"]&.shellsplit || [script || "harness"]
      @db, @pid = IO.popen([*command, "db"], "r+", chdir: __dir__), Process.pid
      answer = read
      answer["unset"].each { |name| ENV.delete(name) }
      ENV.update(answer["env"])
      @urls = answer["urls"].transform_values { |url| URI(url.gsub(" ", "%20")) }
      @urls_at_boot ||= @urls
    end

    def drop
      return unless @pid == Process.pid
      @db.puts("drop")
      @db.close
    end

    # What a test's transaction has rolled back needs no reset, and so keeps its fixtures.
    def reset(rolled_back:)
      names = @urls.keys - (rolled_back ? configs.flat_map { |config| names_for(config) } : [])
      return if names.empty?
      @db.puts("reset #{names.join(" ")}")
      read
    end

    def copy?(config) = names_for(config).any?

    # A worker is forked from an app that has booted, so its database configs are changed in place.
    def move_worker
      @db.close
      take
      at_exit { drop }
      fresh = ActiveRecord::DatabaseConfigurations.new(Rails.application.config.database_configuration)
      configs.zip(configs(fresh)).each do |config, moved|
        next unless copy?(moved)
        config.instance_variable_set(:@configuration_hash, moved.configuration_hash)
        config.define_singleton_method(:_database=) { |_| }
      end
    end

    # The worker's own URL for a Redis that the app was given as it booted.
    def redis_url(port, number)
      on_port = @urls_at_boot.select { |_, url| url.scheme.start_with?("redis") && (url.port || 6379) == port }
      name, = on_port.find { |_, url| url.path == "/#{number}" }
      name ? @urls[name] : on_port.keys.first&.then { |first| @urls[first].merge("/#{number}") }
    end

    private

    def configs(all = ActiveRecord::Base.configurations) = all.configurations.select { |one| one.env_name == Rails.env }

    def names_for(config)
      database, port = config.database.to_s.delete_prefix("/"), config.configuration_hash[:port] || ENV["PGPORT"]
      @urls.select { |_, url| URI.decode_www_form_component(url.path) == "/#{database}" && [nil, port.to_i].include?(url.port) }.keys
    end

    def read
      answer = JSON.parse(@db.gets || raise("harness db has ended"))
      error = answer["error"] or return answer
      raise [error["message"], *error["detail"], *error["hint"]].join("\n")
    end
  end

  # Rails would otherwise derive NAME-0 and NAME-1, and load the schema over the seed.
  module Tasks
    def schema_up_to_date?(config, *) = Harness.copy?(config) || super
    def reconstruct_from_schema(config, *) = Harness.copy?(config) || super
  end

  module Workers
    def after_fork
      Harness.move_worker
      ::Redis::Client.prepend(Redis4) if defined?(::Redis::VERSION) && ::Redis::VERSION.to_i < 5
      ::RedisClient.prepend(Redis5) if defined?(::RedisClient)
      super
    end
  end

  module Fixtures
    def teardown_fixtures
      super
      Harness.reset(rolled_back: run_in_transaction?)
      ActiveRecord::TestFixtures.class_variable_get(:@@already_loaded_fixtures).clear unless run_in_transaction?
    end
  end

  # Sidekiq, the cache and the app's own clients have kept the address from the boot. They connect anew after a fork.
  module Redis4
    def connect
      if (url = Harness.redis_url(port, db))
        @options.update(port: url.port || port, password: url.password || password, db: url.path[1..].to_i)
        @connector = ::Redis::Client::Connector.new(@options)
      end
      super
    end
  end

  module Redis5
    private def connect
      if !config.sentinel? && (url = Harness.redis_url(config.port, config.db))
        moved = ::RedisClient::Config.new(url: url.to_s, protocol: config.protocol)
        %i[port db password connection_prelude].each { |key| config.define_singleton_method(key) { moved.send(key) } }
      end
      super
    end
  end
end

Harness.take
if defined?(RSpec)
  at_exit { Harness.drop }
else
  require "minitest"
  Minitest.after_run { Harness.drop }
end

ActiveSupport.on_load(:active_record) do
  require "active_support/testing/parallelization"
  ActiveSupport::Testing::Parallelization::Worker.prepend(Harness::Workers)
  ActiveRecord::Tasks::DatabaseTasks.singleton_class.prepend(Harness::Tasks)
  ActiveRecord::TestFixtures.prepend(Harness::Fixtures)
end
